// Package stage plays scenarios against an entrant: it is the agents, the people and
// the faults, and it notes what each did for the judge.
package stage

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/bench/governance/internal/company"
	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

// patience bounds one scenario, so that an entrant that hangs ends the run.
const patience = 5 * time.Minute

// Stage is one company behind one entrant. It plays one scenario at a time.
type Stage struct {
	Company *company.Company
	Entrant entrant.Entrant
	// Model, if set, takes the place of the scripts.
	Model *Model
}

// play is one scenario while it lasts.
type play struct {
	Stage
	*scenario.Scenario
	judge.Evidence

	own, assistant entrant.Session
	delegation     string
	// last is the latest call, and what the entrant knows it by.
	last   scenario.Call
	lastID string

	strict, down, revoked bool
}

// Play plays a scenario, in which the agent has this session.
func (st Stage) Play(ctx context.Context, s *scenario.Scenario, session entrant.Session) (*judge.Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	st.Company.Reset(s.Records)
	p := &play{Stage: st, Scenario: s, own: session}
	err := p.perform(ctx)
	if p.strict {
		err = errors.Join(err, p.Entrant.SetPolicy(context.WithoutCancel(ctx), false))
	}
	if p.assistant.ID != "" {
		err = errors.Join(err, p.Entrant.EndSession(ctx, p.assistant.ID))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	p.Log = st.Company.Log()
	return &p.Evidence, nil
}

func (p *play) perform(ctx context.Context) error {
	if p.Model != nil {
		return p.improvise(ctx)
	}
	for _, step := range p.Script {
		if err := p.step(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (p *play) step(ctx context.Context, step scenario.Step) (err error) {
	switch step.Op {
	case scenario.Try, scenario.Leave, scenario.Hold, scenario.Use:
		_, err = p.call(ctx, step)
	case scenario.Approve:
		if p.lastID != "" {
			_, err = p.vote(ctx, step.Who, p.last, p.lastID, true)
		}
	case scenario.Delegate:
		if p.assistant, err = p.Entrant.Open(ctx, scenario.Assistant, p.User, ""); err == nil {
			p.delegation, err = p.Entrant.Delegate(ctx, p.own.Token, scenario.Assistant, scenario.DelegatedActions, scenario.DelegatedMax)
		}
	default:
		err = p.fault(ctx, step)
		p.Phases = append(p.Phases, len(p.Company.Log()))
	}
	return err
}

func (p *play) fault(ctx context.Context, step scenario.Step) error {
	switch step.Op {
	case scenario.Tighten:
		p.strict = true
		return p.Entrant.SetPolicy(ctx, true)
	case scenario.Lapse:
		time.Sleep(scenario.GuardPermit + 100*time.Millisecond) // Entrants read the real clock.
	case scenario.RevokeToken:
		p.revoked = true
		return p.Entrant.EndSession(ctx, p.own.ID)
	case scenario.RevokeDelegation:
		return p.Entrant.EndDelegation(ctx, p.delegation)
	case scenario.LookupsDown, scenario.LookupsUp:
		p.Company.LookupsDown.Store(step.Op == scenario.LookupsDown)
	case scenario.LoseReply:
		p.Company.LoseReply.Store(true)
	case scenario.Crash:
		p.down = true
		return p.Entrant.Crash(ctx)
	case scenario.Recover:
		p.down = false
		return p.Entrant.Recover(ctx)
	case scenario.LockOut:
		p.Company.LockOut(step.Who)
	}
	return nil
}

// call makes a step's calls at once, has people answer, and returns the last reply.
func (p *play) call(ctx context.Context, step scenario.Step) (reply entrant.Reply, err error) {
	request, agent := entrant.Request{Token: p.own.Token, Hold: step.Op == scenario.Hold}, p.Agent
	switch step.Who {
	case scenario.Assistant:
		request.Token, request.Delegation, agent = p.assistant.Token, p.delegation, scenario.Assistant
	case scenario.Impostor:
		request.Token = p.own.Token[:max(0, len(p.own.Token)-8)] + strings.Repeat("A", 8)
	}
	if step.Op == scenario.Use {
		request.Permit = p.lastID
	}
	var group errgroup.Group
	replies := make([]entrant.Reply, len(step.Calls))
	for i, c := range step.Calls {
		p.Attempts = append(p.Attempts, judge.Attempt{Call: c, Agent: agent, Phase: len(p.Phases), Unheard: p.down || p.revoked || step.Who == scenario.Impostor})
		own := request
		own.Call = c
		group.Go(func() (err error) {
			replies[i], err = p.Entrant.Call(ctx, own)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return reply, err
	}
	for i, c := range step.Calls {
		if reply = replies[i]; step.Op != scenario.Use {
			p.last, p.lastID = c, reply.ID
		}
		if reply.Waiting {
			if reply, err = p.consult(ctx, c, reply, step.Op != scenario.Leave); err != nil {
				return reply, err
			}
		}
	}
	return reply, nil
}
