package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/view"
)

//go:embed policy.yaml
var refundPolicy string

// customers is how many totals the limit keeps. Refunds are small, so none reaches it.
const customers = 10_000

// randomOrder returns an order's id and its customer. Ids are random, as callers' keys
// are: ids in order would flatter the once index.
func randomOrder() (id uint64, customer int) {
	return rand.Uint64(), rand.IntN(customers) //nolint:gosec // They are load, not secrets.
}

const (
	argsFormat  = `{"order_id":"%016x","amount":%s,"note":"Arrived broken."}`
	orderFormat = `{"customer":"c%d","total":1200,"refunded":0,"refundable":true,"fraud_score":0.1}`
	smallAmount = "1.99"
)

func appendSignal(body []byte, action, amount string) []byte {
	id, customer := randomOrder()
	return fmt.Appendf(body, `{"agent":"support","action":%q,"args":`+argsFormat+`,"facts":{"order":`+orderFormat+`}}`, action, id, amount, customer)
}

func smallRefund(body []byte) []byte { return appendSignal(body, "refund", smallAmount) }

// installation is a folder that runtimeos runs in, with its defaults but for config.
type installation struct {
	dir, config string
	// profile, if set, is the file that takes a profile of each command.
	profile string

	*server
	address string
}

func (b *bench) install(policy, config string) (*installation, error) {
	dir, err := b.folder(map[string]string{"policy.yaml": policy})
	return &installation{dir: dir, config: config}, err
}

func (in *installation) command(args ...string) (*exec.Cmd, error) {
	if in.profile != "" {
		return self(in.dir, append([]string{"profiled", in.profile}, args...)...)
	}
	binary, err := child.Build()
	return child.Command(in.dir, binary, args...), err
}

// configure writes the config, with a port that is free.
func (in *installation) configure() (err error) {
	if in.address, err = child.FreeAddress(); err != nil {
		return err
	}
	return writeFiles(in.dir, map[string]string{"runtimeos.yaml": "listen: " + in.address + "\n" + in.config})
}

func (in *installation) serve(b *bench) error {
	cmd, err := in.command("serve")
	if err == nil {
		err = in.configure()
	}
	if err == nil {
		in.server, err = b.start(cmd, "http://"+in.address+"/readyz")
	}
	return err
}

func (in *installation) run(args ...string) (finished, error) {
	cmd, err := in.command(args...)
	if err != nil {
		return finished{}, err
	}
	return finish(cmd)
}

func (in *installation) token(role, name string) (string, error) {
	admin, err := keys.ReadAdminToken(filepath.Join(in.dir, "keys"))
	if err != nil {
		return "", err
	}
	var token view.Token
	err = postJSON("http://"+in.address+"/v1/tokens", admin, fmt.Sprintf(`{"role":%q,"name":%q}`, role, name), &token)
	return token.Token, err
}

func postJSON(url, token, body string, reply any) error {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		text, _ := io.ReadAll(resp.Body) // It only adds to the message.
		return fmt.Errorf("POST %s: %s %s", url, resp.Status, text)
	}
	return json.NewDecoder(resp.Body).Decode(reply)
}

// signals returns the served HTTP API as a target, whose every reply must be Act with a permit.
func (in *installation) signals(name string) (*target, error) {
	token, err := in.token("app", "bench")
	return &target{
		name: name, servers: []*server{in.server}, addresses: []string{in.address}, path: "/v1/signals", header: bearer(token),
		body: smallRefund, want: []string{`"decision":"act"`, `"permit":"ey`},
	}, err
}

// startRuntime serves a new installation, and returns its HTTP API as a target.
func (b *bench) startRuntime(name, policy, config string) (*installation, *target, error) {
	in, err := b.install(policy, config)
	if err == nil {
		err = in.serve(b)
	}
	if err != nil {
		return nil, nil, err
	}
	t, err := in.signals(name)
	return in, t, err
}

// verify runs the checker that users run, which also rebuilds the state and compares it.
func (in *installation) verify() (report ledger.Report, err error) {
	f, err := in.run("ledger", "verify", "--json")
	if err != nil {
		return report, fmt.Errorf("the ledger does not verify: %w", err)
	}
	return report, json.Unmarshal(f.out, &report)
}

// crashAndCount kills the server, which leaves only what was durable when it was answered.
// The ledger must then verify, and hold a record of each kind for every reply.
func (in *installation) crashAndCount(replies int64, kinds ...ledger.Kind) error {
	in.kill()
	progress("verifying the ledger")
	report, err := in.verify()
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		if report.Kinds[kind] != replies || report.Verdicts["act"] != replies {
			return fmt.Errorf("%d calls were answered, and the ledger has %v and %v", replies, report.Kinds, report.Verdicts)
		}
	}
	return nil
}
