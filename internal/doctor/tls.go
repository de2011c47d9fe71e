package doctor

import (
	"context"
	"crypto/x509"
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
)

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
