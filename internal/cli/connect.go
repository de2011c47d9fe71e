package cli

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/keys"
)

const (
	defaultConfig = "runtimeos.yaml"

	envURL        = "RUNTIMEOS_URL"
	envToken      = "RUNTIMEOS_TOKEN"       //nolint:gosec // The variable's name.
	envAdminToken = "RUNTIMEOS_ADMIN_TOKEN" //nolint:gosec // The variable's name.
)

// client returns the server and the token that the user gave, falling back on
// the configuration and its admin token.
func (a *app) client() (*remote.Client, error) {
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	token, err := a.givenToken()
	if err == nil && token == "" {
		token, err = a.adminToken(address)
	}
	if err != nil {
		return nil, err
	}
	return &remote.Client{URL: address, Token: token}, nil
}

// publicClient is client, for the packages that reach the Runtime as any program does.
func (a *app) publicClient() (*client.Client, error) {
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: remote.TLS(c.URL), MaxIdleConnsPerHost: 8}
	return client.New(client.Options{URL: c.URL, Token: c.Token, HTTP: &http.Client{Transport: transport}})
}

// locate reads the configuration, all but its upstreams.
func (a *app) locate() (*config.Config, error) {
	if _, err := os.Stat(a.config); errors.Is(err, fs.ErrNotExist) {
		return nil, badInputf("there is no %s; run `runtimeos init` to make one, name one with --config, or set %s and %s",
			a.config, envURL, envToken)
	}
	cfg, err := config.Locate(a.config)
	return cfg, badInput(err)
}

// address returns the server's base URL, and prepares clients to trust it.
func (a *app) address() (string, error) {
	address, err := a.givenAddress()
	if err != nil {
		return "", err
	}
	return address, a.trust(address)
}

func (a *app) trust(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" {
		return badInput(err)
	}
	own := ""
	if cfg := a.ownConfig(address); cfg != nil && cfg.TLS != nil {
		own = cfg.TLS.Cert
	}
	trusted, err := certs.Client(u.Hostname(), own)
	if err == nil {
		remote.Trust(address, trusted)
	}
	return badInput(err)
}

func (a *app) givenAddress() (string, error) {
	given := strings.TrimSpace(os.Getenv(envURL))
	if given == "" {
		cfg, err := a.locate()
		if err != nil {
			return "", err
		}
		return cfg.LocalURL(), nil
	}
	u, err := url.Parse(given)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", badInputf("%s must be the Runtime's address, such as http://%s", envURL, config.DefaultListen)
	}
	return strings.TrimRight(given, "/"), nil
}

// ownConfig returns the configuration of the server at address, or nil if this
// machine has none. The keys and the store of any other are no guide to it.
func (a *app) ownConfig(address string) *config.Config {
	cfg, err := a.locate()
	if err != nil {
		return nil
	}
	if address == cfg.URL || address == cfg.LocalURL() {
		return cfg
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return nil
	}
	if _, port, _ := net.SplitHostPort(cfg.Listen); port != "0" && port != u.Port() {
		return nil
	}
	return cfg
}

// otherRuntime returns the configuration's address if another Runtime answers there, or else "".
// A checkpoint starts with the name of its ledger's key.
func (a *app) otherRuntime(ctx context.Context) string {
	address, err := a.address()
	cfg := a.ownConfig(address)
	if err != nil || cfg == nil {
		return ""
	}
	key, err := keys.ReadVerifierKey(cfg.Keys)
	if err != nil || key == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	checkpoint, err := (&remote.Client{URL: address}).Open(ctx, "/ledger/checkpoint")
	if err != nil {
		return ""
	}
	defer checkpoint.Close()
	if lines := bufio.NewScanner(checkpoint); !lines.Scan() || strings.HasPrefix(key, lines.Text()+"+") {
		return ""
	}
	return address
}

// tokenSource names where the user gave a token. It is "" if they gave none.
func (a *app) tokenSource() string {
	if a.tokenFile == "" && strings.TrimSpace(os.Getenv(envToken)) != "" {
		return envToken
	}
	return a.tokenFile
}

// givenToken returns the token in --token-file or the environment, or "".
func (a *app) givenToken() (string, error) {
	token := os.Getenv(envToken)
	if a.tokenFile != "" {
		data, err := os.ReadFile(a.tokenFile)
		if err != nil {
			return "", err
		}
		if token, err = document.Text(data); err != nil {
			return "", badInputf("%s: %w", a.tokenFile, err)
		}
	}
	token = strings.TrimSpace(token)
	if token == "" && a.tokenFile != "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", badInputf("%s must hold one token and nothing else", a.tokenSource())
	}
	return token, nil
}

// adminToken returns the admin token. The one in the keys folder is sent only
// to the server that the folder belongs to.
func (a *app) adminToken(address string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(envAdminToken)); token != "" {
		return token, nil
	}
	cfg := a.ownConfig(address)
	if cfg == nil {
		return "", badInputf("%s needs a token; set %s, or name that server's configuration with --config", address, envToken)
	}
	token, err := keys.ReadAdminToken(cfg.Keys)
	if err == nil && token == "" {
		return "", badInputf("there is no admin token in %s; set %s, or start the server, which writes one:\n  %s",
			nearby(cfg.Keys), envToken, a.command("serve"))
	}
	return token, err
}
