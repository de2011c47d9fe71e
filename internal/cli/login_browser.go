package cli

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/view"
)

const loginWithin = 10 * time.Minute

// loginByBrowser gets a token from the server at address, which browsers reach at site.
func (a *app) loginByBrowser(ctx context.Context, address, site, agent string) error {
	verifier := oauth2.GenerateVerifier()
	code, err := a.awaitCode(ctx, site, identity.CLIRequest{State: rand.Text(), Challenge: oauth2.S256ChallengeFromVerifier(verifier), Agent: agent})
	if err != nil {
		return err
	}
	var token view.Token
	if err := (&remote.Client{URL: address}).Post(ctx, identity.CLITokenPath, identity.CLIClaim{Code: code, Verifier: verifier}, &token); err != nil {
		return errors.New(err.Error()) // No token was sent, so a hint about tokens would mislead.
	}
	until := token.Expires.Local().Format("2 Jan 15:04")
	if agent != "" {
		return a.result(token, func(out *screen.Screen) {
			a.log.Text(0, screen.Dim, fmt.Sprintf("This token of %s acts for %s until %s. It is not shown again.", token.Name, token.Principal, until))
			out.Line("%s", screen.Safe(token.Token))
		})
	}
	if err := saveLogin(address, token.Token); err != nil {
		return err
	}
	token.Token = ""
	return a.result(token, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("Signed in as %s until %s.", token.Name, until))
	})
}

// awaitCode sends the person to the server, and listens on loopback for the browser to come back.
func (a *app) awaitCode(ctx context.Context, site string, request identity.CLIRequest) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("listening for the browser: %w", err)
	}
	request.Port = listener.Addr().(*net.TCPAddr).Port
	answers := make(chan url.Values, 1)
	server := &http.Server{Handler: receiveCode(request.State, answers), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// The browser's page is sent first, but a connection that it only holds open is cut.
		closing, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(closing)
		_ = server.Close()
	}()

	a.log.Line("To sign in, open this in a browser on this computer:")
	a.log.Line("  %s", screen.Safe(request.URL(site)))
	if a.log.Terminal() {
		openInBrowser(request.URL(site))
	}
	select {
	case answer := <-answers:
		if answer.Has("error") {
			return "", fmt.Errorf("you may not take a token of the agent %q; an admin can list you, or a role of yours, under oidc.agents in the configuration", request.Agent)
		}
		return answer.Get("code"), nil
	case <-time.After(loginWithin):
		return "", errors.New("nobody signed in within 10 minutes; run the command again")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func receiveCode(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the sign-in that runtimeos login waits for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Go back to your terminal. You can close this page.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	}
}

// openInBrowser only tries, since the address is printed too. It comes from the
// server, so nothing but a web page is opened.
func openInBrowser(address string) {
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return
	}
	cmd := exec.Command("xdg-open", address)
	switch runtime.GOOS {
	case "darwin":
		cmd = exec.Command("open", address)
	case "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	if cmd.Start() == nil {
		go func() { _ = cmd.Wait() }()
	}
}
