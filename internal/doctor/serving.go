package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/telemetry"
)

func (e *exam) checkTraces(context.Context) {
	if protocol, err := telemetry.Protocol(); err != nil {
		e.add("traces", Warn, "None would be sent.", sentence(err))
	} else if protocol != "" {
		e.ok("traces", "This environment has them sent by OTLP, as %s.", protocol)
	}
}

func (e *exam) checkTLS(context.Context) {
	files := e.config.TLS
	site, _ := url.Parse(identity.BrowserURL(e.config.URL)) // The configuration has checked it.
	if host := site.Hostname(); e.config.Exposed() && config.Loopback(host) {
		e.add("config", Warn, "Links in notices and sign-ins name "+host+", which other machines cannot open.", "Set `url` to the address at which people reach the Runtime.")
	}
	switch {
	case files != nil:
		e.checkCertificate(*files, site)
	case !e.config.Exposed():
		e.ok("tls", "It is off, and the server listens only on loopback.")
	case site.Scheme == "https":
		e.ok("tls", "It is left to a proxy. Let nothing else reach %s.", e.config.Listen)
	default:
		e.add("tls", Warn, "Plain HTTP is served on "+e.config.Listen+", so tokens cross the network in clear.", "Add `tls` with a cert and a key, or put a proxy in front and set `url` to its https:// address.")
	}
}

func (e *exam) checkCertificate(files config.TLS, site *url.URL) {
	pair, err := certs.Pair(files.Cert, files.Key, time.Now())
	if err == nil && files.ClientCA != "" {
		err = certs.Authorities(x509.NewCertPool(), files.ClientCA)
	}
	if err != nil {
		e.add("tls", Fail, sentence(err), "Replace the files under `tls`. A server needs them to start, and one that is running takes them up by itself.")
		return
	}
	leaf, ends := pair.Leaf, pair.Leaf.NotAfter.UTC().Format("2006-01-02 15:04 UTC")
	if time.Now().After(certs.RenewBy(leaf)) {
		e.add("tls", Warn, "The certificate expires at "+ends+".", "Renew it. A running server takes up the new files by itself.")
	} else {
		e.ok("tls", "The certificate fits its key, and lasts until %s.", ends)
	}
	if err := leaf.VerifyHostname(site.Hostname()); site.Scheme == "https" && err != nil {
		e.add("tls", Warn, "Browsers will refuse links to "+site.Host+": "+sentence(err), "Set `url` to a name that the certificate has, or get one for this name.")
	} else if site.Scheme == "http" {
		e.add("tls", Warn, "`url` starts with http://, and the server speaks HTTPS.", "Change it to https://.")
	}
	e.checkSecret("tls", files.Key)
}

func (e *exam) checkServer(ctx context.Context) {
	address, trust, err := e.Server()
	switch {
	case err != nil && e.config == nil && !e.Remote:
		e.add("server", Skip, "Its address is not known.", "Set RUNTIMEOS_URL to check it all the same.")
		return
	case err != nil:
		e.add("server", Fail, sentence(err), "Correct that variable.")
		return
	}
	sent := time.Now()
	r, err := get(ctx, address+"/readyz", trust)
	var answer struct{ Status, Code, Detail any }
	_ = json.Unmarshal(r.body, &answer) // What is not JSON has neither field.
	distrust, _ := errors.AsType[*certs.Distrust](err)
	dial, _ := errors.AsType[*net.OpError](err)
	switch {
	case dial != nil && dial.Op == "dial" && !e.Remote:
		e.add("server", Warn, "None answers at "+address+".", "Start it with `runtimeos serve`.")
	case distrust != nil:
		e.add("server", Fail, "The certificate of "+address+" is not trusted: "+sentence(distrust.Cause), "To mend it, "+distrust.Fix+".")
	case errors.Is(err, http.ErrSchemeMismatch):
		e.add("server", Fail, address+" speaks plain HTTP.", "Restart it, if `tls` is new in its configuration. Otherwise use http://.")
	case err != nil:
		e.add("server", Fail, "None answers at "+address+": "+sentence(err), "Check that it runs, and RUNTIMEOS_URL or `listen`.")
	case strings.HasPrefix(string(r.body), "Client sent an HTTP request to an HTTPS server"):
		e.add("server", Fail, address+" speaks HTTPS.", "Use https://, or restart it if `tls` has left its configuration.")
	case answer.Code == "unavailable":
		e.add("server", Fail, fmt.Sprintf("%s is not ready. %v", address, answer.Detail), "Look at its log, and at the checks above.")
	case r.status != http.StatusOK || answer.Status != "ok":
		e.add("server", Fail, fmt.Sprintf("%s answers HTTP %d, and not as a Runtime does.", address, r.status), "Stop the program that has the port, or change `listen` or RUNTIMEOS_URL.")
	default:
		e.checkIdentity(ctx, address, trust)
		if !r.date.IsZero() { // A Date is rounded down to its second.
			e.compareClock("the server", r.date, sent.Add(-time.Second), time.Now())
		}
	}
}

// checkIdentity finds out whether the server that answers is this configuration's.
// A checkpoint starts with the name of its ledger's key.
func (e *exam) checkIdentity(ctx context.Context, address string, trust *tls.Config) {
	r, err := get(ctx, address+"/ledger/checkpoint", trust)
	if err == nil && r.status == http.StatusForbidden {
		e.add("server", Warn, address+" is ready, and wants a client certificate.", "Set "+certs.EnvClientCert+" and "+certs.EnvClientKey+" for the commands that call it.")
		return
	}
	if e.config != nil && err == nil && r.status == http.StatusOK {
		key, _ := keys.ReadVerifierKey(e.config.Keys) // With no key, it is not this one's either.
		if origin, _, _ := strings.Cut(string(r.body), "\n"); !strings.HasPrefix(key, origin+"+") {
			status := Fail
			if e.Remote {
				status = Warn
			}
			e.add("server", status, "The Runtime at "+address+" has another ledger than this configuration's keys.", "Name its own configuration with --config, or give this one another port in `listen`.")
			return
		}
	}
	e.ok("server", "%s is ready.", address)
}

type reply struct {
	status int
	body   []byte
	date   time.Time
}

func get(ctx context.Context, address string, trust *tls.Config) (r reply, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return r, err
	}
	resp, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(req)
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		err = http.ErrSchemeMismatch
	}
	if err != nil {
		return r, err
	}
	defer resp.Body.Close()
	r.status = resp.StatusCode
	r.date, _ = http.ParseTime(resp.Header.Get("Date")) // It stays zero if there is none.
	r.body, err = io.ReadAll(io.LimitReader(resp.Body, 1<<16))
	return r, err
}
