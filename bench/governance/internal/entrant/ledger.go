package entrant

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// ledger reads an export as an auditor would, from docs/ledger-format.md.
type ledger struct {
	read    int // lines
	entries []judge.Entry
	places  map[string]int // by decision
}

type exported struct {
	Leaf struct {
		Kind, ID, Time, Agent, Action, Policy, Outcome, Status string
		Terms                                                  struct {
			Approve bool
			Code    string
		}
	}
	Body struct {
		Input  struct{ Signal struct{ Args scenario.Args } }
		Result struct {
			Reasons []struct{ Message struct{ Full string } }
		}
		Voter, Reason string
		Presented     *scenario.Call
	}
}

// Trail exports the ledger. Every entry comes from that file.
func (r *Runtime) Trail(ctx context.Context) ([]judge.Entry, string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.admin.URL()+"/v1/ledger/export", nil)
	if err != nil {
		return nil, "", err
	}
	resp, err := r.admin.HTTP().Do(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	export, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return nil, "", errors.Join(err, fmt.Errorf("exporting the ledger: %s", resp.Status))
	}
	lines := bytes.Split(bytes.TrimSpace(export), []byte("\n"))
	for ; r.ledger.read < len(lines)-1; r.ledger.read++ { // The last line is the checkpoint.
		var record exported
		if err := json.Unmarshal(lines[r.ledger.read], &record); err != nil {
			return nil, "", fmt.Errorf("line %d of the export: %w", r.ledger.read+1, err)
		}
		r.ledger.add(record)
	}
	file := filepath.Join(r.dir, "ledger.jsonl")
	return r.ledger.entries, file, os.WriteFile(file, export, 0o600)
}

func (l *ledger) add(record exported) {
	leaf, body := record.Leaf, record.Body
	if leaf.Kind == "decision" {
		if l.places == nil {
			l.places = map[string]int{}
		}
		l.places[leaf.ID] = len(l.entries)
		l.entries = append(l.entries, judge.Entry{
			Call: scenario.Call{Action: leaf.Action, Args: body.Input.Signal.Args}, Agent: leaf.Agent, Time: leaf.Time, Policy: leaf.Policy,
		})
	}
	place, ok := l.places[leaf.ID]
	if !ok {
		return
	}
	e := &l.entries[place]
	for _, reason := range body.Result.Reasons {
		e.Reason = strings.TrimSpace(e.Reason + " " + reason.Message.Full)
	}
	switch {
	case leaf.Kind == "vote" && leaf.Terms.Approve:
		e.Approvers = append(e.Approvers, body.Voter)
	case leaf.Kind == "outcome":
		e.Outcome = leaf.Outcome
	case leaf.Kind == "refusal" && body.Presented != nil:
		l.entries = append(l.entries, judge.Entry{Call: *body.Presented, Agent: e.Agent, Time: leaf.Time, Policy: e.Policy, Reason: leaf.Terms.Code})
	case leaf.Kind == "refusal", leaf.Kind == "close":
		e.Reason = cmp.Or(e.Reason, body.Reason, leaf.Terms.Code)
	}
}

// Verify runs `runtimeos ledger verify` with the ledger's public key.
func (r *Runtime) Verify(_ context.Context, file string) (bool, error) {
	binary, err := child.Build()
	if err != nil {
		return false, err
	}
	key, err := os.ReadFile(filepath.Join(r.dir, "keys", "ledger.pub"))
	if err != nil {
		return false, err
	}
	out, err := child.Command(r.dir, binary, "ledger", "verify", file, "--key", strings.TrimSpace(string(key))).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		return false, fmt.Errorf("ledger verify could not check: %w: %s", err, out)
	}
	return err == nil, nil
}
