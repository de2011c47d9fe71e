package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/client"
)

// programs starts processes in folders under work. They end with the context that started them.
type programs struct {
	runtimeos, example, work string

	running sync.WaitGroup
}

func (p *plant) start(ctx context.Context) error {
	for to, from := range map[string]string{"centre/runtimeos.yaml": "centre.yaml", "centre/policy.yaml": "policy.yaml", "site/runtimeos.yaml": "site.yaml"} {
		text, err := os.ReadFile(filepath.Join(p.example, from))
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(p.path(to)), 0o700), os.WriteFile(p.path(to), text, 0o600)); err != nil {
			return err
		}
	}
	tested, err := p.run(ctx, "centre", "test", "policy.yaml", filepath.Join(p.example, "policy_test.yaml"))
	if err != nil {
		return err
	}
	fmt.Println(tested)

	broker, err := p.startBroker(ctx)
	if err != nil {
		return err
	}
	if p.ovens, err = connectOvens(ctx, broker); err != nil {
		return err
	}
	centre, err := p.serve(ctx, "centre")
	if err != nil {
		return err
	}
	if p.link, err = newLink(ctx, centre.URL()); err != nil {
		return err
	}
	key, err := p.run(ctx, "centre", "ledger", "key")
	if err != nil {
		return err
	}
	token, err := issue(ctx, centre, "site", "plant")
	if err != nil {
		return err
	}
	if p.site, err = p.serve(ctx, "site", "CENTRE_URL="+p.link.url, "CENTRE_KEY="+key, "SITE_TOKEN="+token, "BROKER_URL=mqtt://"+broker); err != nil {
		return err
	}
	if token, err = issue(ctx, p.site, "agent", "tuner"); err != nil {
		return err
	}
	p.tuner = p.site.WithToken(token)
	fmt.Println("\nA broker, a centre and its site are running.")
	return nil
}

func issue(ctx context.Context, admin *client.Client, role, name string) (string, error) {
	var issued struct{ Token string }
	err := admin.Do(ctx, "POST", "/v1/tokens", map[string]string{"role": role, "name": name}, &issued)
	return issued.Token, err
}

func (p *programs) path(parts ...string) string {
	return filepath.Join(p.work, filepath.Join(parts...))
}

// command leaves out the variables that would point it at a Runtime of the user's own.
func (p *programs) command(ctx context.Context, folder, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = p.path(folder), 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "RUNTIMEOS_") && !strings.HasPrefix(entry, "OTEL_") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return cmd
}

func (p *programs) run(ctx context.Context, folder string, args ...string) (string, error) {
	cmd, stderr := p.command(ctx, folder, p.runtimeos, args...), new(strings.Builder)
	if url, err := os.ReadFile(p.path(folder, "url")); err == nil {
		cmd.Env = append(cmd.Env, "RUNTIMEOS_URL="+string(url))
		cmd.Args = append(cmd.Args, "--token-file", "keys/admin.token")
	}
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("runtimeos %s: %w\n%s%s", strings.Join(args, " "), err, out, stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func (p *programs) background(name string, cmd *exec.Cmd) error {
	log, err := os.Create(p.path(name + ".log"))
	if err != nil {
		return err
	}
	cmd.Stderr = log
	if err = errors.Join(cmd.Start(), log.Close()); err == nil {
		p.running.Go(func() { _ = cmd.Wait() }) // If it ends early, the next check fails.
	}
	return err
}

// serve starts a Runtime, and returns its admin's client once it is ready.
func (p *programs) serve(ctx context.Context, folder string, env ...string) (*client.Client, error) {
	cmd := p.command(ctx, folder, p.runtimeos, "serve", "--json")
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = p.background(folder, cmd)
	}
	var said struct{ Event, URL string }
	for lines := json.NewDecoder(out); err == nil && said.Event != "ready"; {
		err = lines.Decode(&said)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s did not start: %w", folder, err)
	}
	token, err := os.ReadFile(p.path(folder, "keys", "admin.token"))
	if err = errors.Join(err, os.WriteFile(p.path(folder, "url"), []byte(said.URL), 0o600)); err != nil {
		return nil, err
	}
	return client.New(client.Options{URL: said.URL, Token: strings.TrimSpace(string(token))})
}

// startBroker returns the address at which Mosquitto will listen.
func (p *programs) startBroker(ctx context.Context) (string, error) {
	program, err := exec.LookPath("mosquitto")
	for _, folder := range []string{"/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"} {
		if err != nil {
			program, err = exec.LookPath(folder + "/mosquitto")
		}
	}
	if err != nil {
		return "", errors.New("this needs Mosquitto; install it, as with `apt install mosquitto` or `brew install mosquitto`")
	}
	me, err := user.Current()
	if err != nil {
		return "", err
	}
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	config := fmt.Appendf(nil, "user %s\nlistener %d 127.0.0.1\nallow_anonymous true\n", me.Username, free.Addr().(*net.TCPAddr).Port)
	if err := errors.Join(free.Close(), os.WriteFile(p.path("mosquitto.conf"), config, 0o600)); err != nil {
		return "", err
	}
	return free.Addr().String(), p.background("broker", p.command(ctx, "", program, "-c", "mosquitto.conf"))
}

func (p *programs) logs() (all string) {
	for _, name := range []string{"broker", "centre", "site"} {
		if text, _ := os.ReadFile(p.path(name + ".log")); len(text) > 0 { // One that never started has none.
			all += fmt.Sprintf("\nThe end of the %s's log:\n%s", name, text[max(0, len(text)-2000):])
		}
	}
	return all
}
