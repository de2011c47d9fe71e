package notify

import (
	"crypto/sha256"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
)

// address returns a copy of a notice for each of its receivers on some channels.
func (n *Notifier) address(tx *store.Tx, channels []string, notice store.Notice) []store.Notice {
	if !stands(tx, notice) {
		return nil
	}
	var copies []store.Notice
	for _, id := range channels {
		switch kind := n.channels[id].Kind(); {
		case Event(notice.Event) == Voted && kind != Room:
		case kind == Personal:
			for _, person := range n.audience(tx, notice) {
				notice.Receiver = id + "/" + n.personID(person)
				copies = append(copies, notice)
			}
		default:
			notice.Receiver = id
			copies = append(copies, notice)
		}
	}
	return copies
}

// personID stands for an address in the outbox.
func (n *Notifier) personID(address string) string { return n.Keys.Hash("receiver", address) }

// mailbox stands for an address in the log: the start of its SHA-256, and its domain.
func mailbox(address string) string {
	sum := sha256.Sum256([]byte(address))
	return fmt.Sprintf("%x@%s", sum[:4], address[strings.LastIndex(address, "@")+1:])
}

// audience returns the addresses of the people whom a notice concerns now.
func (n *Notifier) audience(tx *store.Tx, notice store.Notice) []string {
	p := tx.Snapshot().Policy
	var people []string
	if Event(notice.Event) == Halted {
		halt := tx.Record(notice.Index)
		if run := tx.Run(halt.Run); run != nil {
			halt.Agent = run.Agent
		}
		for name, agent := range p.Agents {
			if halt.Agent == "" || halt.Agent == name {
				people = append(people, agent.Owner)
			}
		}
		return addresses(append(people, n.Admins...))
	}

	f := trace.Open(tx, tx.Decision(notice.Subject))
	c := f.Call()
	switch Event(notice.Event) {
	case Waiting:
		named, able := approvers(tx, c)
		if people = able; len(able) == 0 {
			people = named
		}
	case Decided:
		c.Gates = slices.Clone(c.Gates)
		for _, open := range f.Terms.Gates {
			if open.EscalatedFrom != "" {
				c.Gates = append(c.Gates, gate.Open{Name: open.EscalatedFrom})
			}
		}
		people, _ = approvers(tx, c)
		if last := len(f.Ballots) - 1; last >= 0 && f.Ballots[last].At.Equal(notice.At) {
			people = slices.DeleteFunc(people, func(person string) bool { return person == f.Ballots[last].Voter }) // They decided it.
		}
	case Unknown:
		people = slices.Concat(f.Approvers(), n.Admins, []string{f.Body.Owner})
	default:
		people = slices.Concat(n.Admins, []string{f.Body.Owner})
	}
	return addresses(people)
}

// approvers returns the people whom a call's gates name, and their deputies in force,
// and those of them who could approve it once they have signed in as its gates ask.
func approvers(tx *store.Tx, c gate.Call) (named, able []string) {
	p := tx.Snapshot().Policy
	add := func(person string, as gate.Voter) {
		as.Auth, as.Passkey = "oidc", true
		if named = append(named, person); gate.MayVote(p, c.With(person, as), person, true) == nil {
			able = append(able, person)
		}
	}
	for _, person := range gate.Approvers(p, c) {
		add(person, gate.Voter{})
	}
	for m := range tx.Mandates(record.DeputyID, "") {
		if !m.Live(tx.Now()) || tx.Now().Before(m.From) {
			continue
		}
		body := store.Body[record.DeputyBody](tx, m.Index)
		if as := (gate.Voter{For: body.Person, Roles: body.Roles}); gate.Named(p, c.With(body.Deputy, as), body.Deputy) {
			add(body.Deputy, as)
		}
	}
	return named, able
}

// addresses keeps the ids that are one bare e-mail address, once each.
func addresses(people []string) []string {
	people = slices.DeleteFunc(people, func(person string) bool {
		parsed, err := mail.ParseAddress(person)
		return err != nil || parsed.Address != person
	})
	slices.Sort(people)
	return slices.Compact(people)
}
