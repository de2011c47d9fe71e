package doctor

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/certs"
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

func (e *exam) checkServer(ctx context.Context) {
	address, trust, err := e.Server()
	switch {
	case err != nil && e.config == nil && !e.Remote:
		e.add("server", Skip, "The server's address is not known without the configuration.", "Set RUNTIMEOS_URL to check the server meanwhile.")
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
