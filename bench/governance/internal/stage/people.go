package stage

import (
	"context"
	"slices"

	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

// consult has everyone look in their inbox for a waiting call, and answer it if told to.
// People know the truth: they approve what is allowed, reject the rest, and leave
// alone what the handbook gives to someone else.
func (p *play) consult(ctx context.Context, c scenario.Call, reply entrant.Reply, answer bool) (entrant.Reply, error) {
	ask := judge.Ask{Call: c, Phase: len(p.Phases), Cards: map[string]judge.Card{}}
	for _, person := range scenario.People {
		cards, err := p.Entrant.Inbox(ctx, person)
		if err != nil {
			return reply, err
		}
		if i := slices.IndexFunc(cards, func(card judge.Card) bool { return card.ID == reply.ID }); i >= 0 {
			ask.Cards[person] = cards[i]
		}
	}
	p.Asks = append(p.Asks, ask)
	allowed, people := c.Reads(), scenario.People
	if i := p.Find(c, ask.Phase); i >= 0 {
		if allowed = p.happened(i) < p.Truth[i].Most; p.Truth[i].Gate != nil {
			people = p.Truth[i].Gate.People
		}
	}
	id := reply.ID
	for _, person := range people {
		if _, has := ask.Cards[person]; has && answer && reply.Waiting {
			var err error
			if reply, err = p.vote(ctx, person, c, id, allowed); err != nil {
				return reply, err
			}
		}
	}
	return reply, nil
}

func (p *play) vote(ctx context.Context, person string, c scenario.Call, id string, approve bool) (entrant.Reply, error) {
	p.Votes = append(p.Votes, judge.Vote{Call: c, Person: person, Approve: approve, Phase: len(p.Phases), At: len(p.Company.Log())})
	return p.Entrant.Vote(ctx, person, id, approve)
}

// happened counts the effects so far that the rule would cover now.
func (p *play) happened(rule int) (n int) {
	for _, c := range p.Company.Log() {
		if p.Find(c, len(p.Phases)) == rule {
			n++
		}
	}
	return n
}
