package entrant

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/bench/governance/internal/company"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// Policy is the standard edition of the handbook.
//
//go:embed policy.yaml
var Policy string

var strictEdition = strings.NewReplacer("version: standard", "version: strict", "amount > 2000,", "amount > 500,", "{max: 50000}", "{max: 10000}")

// installation is a Runtime's folder and process.
type installation struct {
	dir, policy     string
	address, secret string // empty if another program serves it
	process         *child.Process
}

// Config returns a config whose upstreams are the company's servers.
func Config(companyURL string) string {
	config := "hold: 0s\nupstreams:\n"
	for _, name := range company.Servers {
		config += fmt.Sprintf("  %s: {url: \"%s/%s\"}\n", name, companyURL, name)
	}
	return config
}

// StartRuntime builds the real binary, and serves it on SQLite.
func StartRuntime(ctx context.Context, dir, companyURL string) (Entrant, error) {
	return startRuntime(ctx, dir, companyURL, Policy)
}

func startRuntime(ctx context.Context, dir, companyURL, policy string) (Entrant, error) {
	address, err := child.FreeAddress()
	if err != nil {
		return nil, err
	}
	r := &Runtime{installation: installation{dir: dir, policy: policy, address: address, secret: rand.Text() + rand.Text()}}
	if err := errors.Join(r.write("runtimeos.yaml", "listen: "+address+"\n"+Config(companyURL)), r.write("policy.yaml", policy)); err != nil {
		return nil, err
	}
	if err := r.Recover(ctx); err != nil {
		return nil, err
	}
	if err := r.connect(ctx, "http://"+address, r.secret); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// AttachRuntime enters a Runtime that another program serves, from the policy.yaml in dir.
func AttachRuntime(ctx context.Context, dir, url, adminToken string) (*Runtime, error) {
	policy, err := os.ReadFile(filepath.Join(dir, "policy.yaml"))
	if err != nil {
		return nil, err
	}
	r := &Runtime{installation: installation{dir: dir, policy: string(policy)}}
	return r, r.connect(ctx, url, adminToken)
}

func (in *installation) write(name, text string) error {
	path := filepath.Join(in.dir, name)
	if err := os.WriteFile(path+".next", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".next", path)
}

// SetPolicy saves the policy's file, and waits for the Runtime to take it up.
func (r *Runtime) SetPolicy(ctx context.Context, strict bool) error {
	text, version := r.policy, "standard"
	if strict {
		text, version = strictEdition.Replace(text), "strict"
	}
	if err := r.write("policy.yaml", text); err != nil {
		return err
	}
	return until(ctx, func() (bool, error) {
		var active struct{ Version string }
		err := r.admin.Do(ctx, http.MethodGet, "/v1/policy", nil, &active)
		return active.Version == version, err
	})
}

// Crash is kill -9.
func (in *installation) Crash(context.Context) error {
	if in.process == nil {
		return errors.New("only a Runtime that the benchmark serves can be killed")
	}
	in.process.Kill()
	in.process = nil
	return nil
}

// Recover serves the same store on the same port.
func (in *installation) Recover(context.Context) error {
	binary, err := child.Build()
	if err != nil {
		return err
	}
	var log bytes.Buffer
	cmd := child.Command(in.dir, binary, "serve")
	cmd.Env, cmd.Stderr = append(cmd.Env, "RUNTIMEOS_ADMIN_TOKEN="+in.secret), &log
	if in.process, err = child.Start(cmd, "http://"+in.address); err != nil {
		return fmt.Errorf("%w\n%s", err, &log)
	}
	return nil
}

// Close stops the Runtime, if the benchmark serves it.
func (in *installation) Close() error {
	if in.process == nil {
		return nil
	}
	return in.process.Stop()
}
