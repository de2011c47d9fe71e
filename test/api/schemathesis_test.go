package api_test

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Every check of Schemathesis is on. testdata/schemathesis/hooks.py lists the
// findings that are not faults, each with its reason.
func TestSchemathesisFindsNoFault(t *testing.T) {
	t.Parallel()
	schemathesis(t, strings.Fields(everyone), "--phases=coverage,fuzzing", "--max-examples=2")
}

// tokenless are the routes that the table of roles lacks.
var tokenless = []permission{
	{"POST /v1/events/{sender}", 202, "", func(*cast, string) (string, any) { return "billing", object{"type": "invoice.paid"} }},
	{"GET /ledger/checkpoint", 200, "", nothing},
	{"GET /.well-known/jwks.json", 200, "", nothing},
	{"GET /openapi.json", 200, "", nothing},
	{"GET /healthz", 200, "", nothing},
	{"GET /readyz", 200, "", nothing},
}

// schemathesis tries every route that one of the callers may use, under the tokens of
// those who may, in turn. It fails unless each route also succeeds at least once.
func schemathesis(t *testing.T, callers []string, flags ...string) {
	program := needs.Tool(t, "schemathesis", "python/schemathesis/bin/schemathesis")
	p := &prompter{cast: newCast(t), routes: map[string]*tried{}}
	args := append([]string{"--config-file", "schemathesis.toml", "run", p.URL + "/openapi.json"}, flags...)
	for _, row := range slices.Concat(access, tokenless) {
		may := slices.DeleteFunc(strings.Fields(row.allowed), func(name string) bool { return !slices.Contains(callers, name) })
		if len(may) > 0 || row.allowed == "" {
			p.routes[row.route] = &tried{permission: row, callers: may}
			args = append(args, "--include-name", row.route)
		}
	}

	dir := t.TempDir() // Python leaves its cache beside the hooks.
	if err := os.CopyFS(dir, os.DirFS("testdata/schemathesis")); err != nil {
		t.Fatal(err)
	}
	cmd := child.Command(dir, program, args...)
	cmd.Env = append(cmd.Env, "SCHEMATHESIS_HOOKS="+filepath.Join(dir, "hooks.py"), "WEBHOOK_SECRET="+webhookSecret,
		"no_proxy=127.0.0.1", "COLUMNS=200")
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	events, theirEvents := pipe(t)
	theirCues, cues := pipe(t)
	cmd.ExtraFiles = []*os.File{theirEvents, theirCues}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	_ = theirEvents.Close()
	p.serve(t, events, cues)
	if err := cmd.Wait(); err != nil {
		t.Errorf("Schemathesis ended with %v:\n%s", err, &out)
	}

	var sent, succeeded int
	for route, r := range p.routes {
		if sent, succeeded = sent+r.sent, succeeded+r.succeeded; r.succeeded == 0 {
			t.Errorf("none of the %d requests to %s got %d", r.sent, route, r.status)
		}
	}
	t.Logf("%d requests to %d routes, of which %d succeeded", sent, len(p.routes), succeeded)
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

// prompter gives Schemathesis what no document can: tokens, and the ids of real things.
type prompter struct {
	*cast
	routes map[string]*tried
	halted bool
}

type tried struct {
	permission
	callers         []string
	sent, succeeded int
}

// event is a request that is about to be sent, or with a Status, its reply.
type event struct {
	Route, ID string
	Valid     bool // by the document
	Linked    bool // it follows from an earlier reply
	Status    int
}

// cue changes a request. Fields go over those of its body, or with Exact, stand for all its input.
type cue struct {
	Token  string `json:"token"`
	ID     string `json:"id"`
	Fields any    `json:"fields"`
	Exact  bool   `json:"exact"`
}

func (p *prompter) serve(t *testing.T, events, cues *os.File) {
	for in := json.NewDecoder(bufio.NewReader(events)); in.More(); {
		var e event
		if err := in.Decode(&e); err != nil {
			t.Fatal(err)
		}
		r := p.routes[e.Route]
		switch e.Status {
		case r.status:
			r.succeeded++
			p.halted = p.halted || e.Route == "POST /v1/halts"
		case 0:
			if err := json.NewEncoder(cues).Encode(p.cue(r, e)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

var realID = regexp.MustCompile(`^[a-z]+_[0-9A-Z]{26}$`)

func (p *prompter) cue(r *tried, e event) (c cue) {
	if p.halted && !strings.Contains(r.route, "/v1/halts") {
		p.endHalts()
	}
	var caller string
	if r.sent++; len(r.callers) > 0 {
		caller = r.callers[r.sent%len(r.callers)]
		c.Token = p.callers[caller].Token
	}
	// A token that the run depends on is never the one to be revoked.
	revokes := r.route == "DELETE /v1/tokens/{id}" && realID.MatchString(e.ID) && !p.spare(e.ID)
	c.Exact = e.Valid && r.succeeded == 0
	// One request in five goes as it was made, with ids that nothing has.
	if !revokes && !c.Exact && (r.sent%5 == 0 || realID.MatchString(e.ID) || e.Linked && e.ID != "") {
		return c
	}
	if e.Valid || strings.Contains(r.route, "{") {
		c.ID, c.Fields = r.prepare(p.cast, caller)
	}
	if !e.Valid {
		c.Fields = nil
	}
	return c
}

func (p *prompter) spare(token string) bool {
	for _, caller := range p.callers {
		if runtimetest.Get[struct{ Token string }](caller, "/v1/me").Token == token {
			return false
		}
	}
	return true
}

func (p *prompter) endHalts() {
	for _, halt := range runtimetest.Get[view.Page[view.Halt]](p.Admin, "/v1/halts?limit=1000").Items {
		p.Admin.Do("DELETE", "/v1/halts/"+halt.ID, nil).Want(204)
	}
	p.halted = false
}
