package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/view"
)

//go:embed policy.yaml
var policy []byte

// target is a server under load.
type target struct {
	address string
	token   string
	process *child.Process
	good    func(reply []byte) bool
	sent    atomic.Int64
}

func serveEcho(address string) error {
	server := &http.Server{Addr: address, ReadHeaderTimeout: 10 * time.Second}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})
	return server.ListenAndServe()
}

func startEcho(dir string) (*target, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	t := &target{token: "none", good: func(reply []byte) bool { return bytes.Contains(reply, []byte(`"order_id"`)) }}
	if t.address, err = child.FreeAddress(); err != nil {
		return nil, err
	}
	t.process, err = child.Start(child.Command(dir, self, "-echo", t.address), "http://"+t.address)
	return t, err
}

func startRuntime(dir string) (*target, error) {
	binary, err := child.Build()
	if err != nil {
		return nil, err
	}
	t := &target{good: func(reply []byte) bool {
		return bytes.Contains(reply, []byte(`"decision":"act"`)) && bytes.Contains(reply, []byte(`"permit":"ey`))
	}}
	if t.address, err = child.FreeAddress(); err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "runtimeos.yaml"), []byte("listen: "+t.address+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "policy.yaml"), policy, 0o600),
	); err != nil {
		return nil, err
	}
	var log bytes.Buffer
	cmd := child.Command(dir, binary, "serve")
	cmd.Stderr = &log
	if t.process, err = child.Start(cmd, "http://"+t.address); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &log)
	}
	if t.token, err = appToken(dir, t.address); err != nil {
		t.process.Kill()
		return nil, err
	}
	return t, nil
}

func appToken(dir, address string) (string, error) {
	admin, err := keys.ReadAdminToken(filepath.Join(dir, "keys"))
	if err != nil {
		return "", err
	}
	req, err := http.NewRequest(http.MethodPost, "http://"+address+"/v1/tokens", strings.NewReader(`{"role":"app","name":"bench"}`))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+admin)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusCreated {
		return "", fmt.Errorf("issuing a token: %s", resp.Status)
	}
	var token view.Token
	err = json.NewDecoder(resp.Body).Decode(&token)
	return token.Token, err
}

// verifyLedger runs the checker that users run, and compares its count with the load's.
func verifyLedger(dir string, acts int64) error {
	binary, err := child.Build()
	if err != nil {
		return err
	}
	cmd := child.Command(dir, binary, "ledger", "verify", "--json")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("the ledger does not verify: %w\n%s", err, out)
	}
	var report ledger.Report
	if err := json.Unmarshal(out, &report); err != nil {
		return fmt.Errorf("reading the report of ledger verify: %w", err)
	}
	if report.Verdicts["act"] != acts || report.Kinds[ledger.KindDecision] != acts {
		return fmt.Errorf("%d decisions were answered with Act, and the ledger has %v", acts, report.Verdicts)
	}
	return nil
}
