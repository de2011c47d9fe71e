// Package witness has checkpoints cosigned by C2SP witnesses. A witness signs only what
// extends all that it has signed before, so nobody can later be shown another history.
// No decision waits for one.
package witness

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

const (
	tick       = 250 * time.Millisecond
	maxBackoff = 5 * time.Minute
	// maxConflicts bounds a race with other replicas, which send to the same witness.
	maxConflicts = 5
)

// Options are what Gather works with.
type Options struct {
	Witnesses []config.Witness
	Runtime   *lifecycle.Runtime
	Keys      *keys.Keys
	Log       *slog.Logger
}

type gatherer struct {
	Options
	web *http.Client

	mu        sync.Mutex
	witnesses []*witness
}

type witness struct {
	config.Witness
	// These are guarded by the gatherer's mu.
	state    keys.Witnessed
	due      time.Time
	busy     bool
	failures int
	// settled is the last checkpoint that it cosigned for this process.
	settled string
}

// Gather sends each witness the ledger's head whenever that has changed, until ctx
// ends. It keeps their answers in the keys folder.
func Gather(ctx context.Context, o Options) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	defer transport.CloseIdleConnections()
	g := &gatherer{Options: o, web: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	saved, _ := o.Keys.Witnesses() // A witness says how much it has seen, so a damaged file is simply replaced.
	for _, c := range o.Witnesses {
		w := &witness{Witness: c, state: keys.Witnessed{Name: c.Name, Key: c.Key}}
		if i := slices.IndexFunc(saved, func(s keys.Witnessed) bool { return s.Key == c.Key }); i >= 0 {
			w.state = saved[i]
		}
		g.witnesses = append(g.witnesses, w)
	}
	if g.save(); len(g.witnesses) == 0 {
		return
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		g.round(ctx, &asking)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// round sends one checkpoint to all that are due, so that their signatures can share
// it. None waits for another.
func (g *gatherer) round(ctx context.Context, asking *sync.WaitGroup) {
	now := time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	var checkpoint []byte
	for _, w := range g.witnesses {
		if w.busy || now.Before(w.due) {
			continue
		}
		if w.due = now.Truncate(w.Every).Add(w.Every); checkpoint == nil {
			var err error
			if checkpoint, err = g.Runtime.Checkpoint(ctx); err != nil {
				return // The Runtime's own housekeeping fails alike, and logs why.
			}
		}
		if w.settled == string(checkpoint) {
			continue
		}
		w.busy = true
		state := w.state
		asking.Go(func() {
			if err := g.ask(ctx, w.Witness, &state, checkpoint); ctx.Err() == nil {
				g.note(w, state, string(checkpoint), err)
			}
		})
	}
}

// ask has a checkpoint cosigned, and puts that in state.
func (g *gatherer) ask(ctx context.Context, w config.Witness, state *keys.Witnessed, checkpoint []byte) error {
	// Only the witness's own word shows a fork: its operator may have reset it.
	old, told := state.Size, false
	for tries := 0; ; tries++ {
		head, err := ledger.ReadCheckpoint(checkpoint)
		switch {
		case err != nil:
			return err
		case old > head.Size && told:
			return fmt.Errorf("it refuses, since it has cosigned %d records and the ledger has %d: %w", old, head.Size, errForked)
		case old > head.Size:
			old = 0
		}
		proof, err := g.Runtime.Consistency(ctx, old, head.Size)
		if err != nil {
			return err
		}
		lines, err := addCheckpoint(ctx, g.web, w.URL, old, proof, checkpoint)
		if size, ok := errors.AsType[conflict](err); ok && tries < maxConflicts {
			// Another replica may have sent a later head than this one.
			if old, told = int64(size), true; old > head.Size {
				if checkpoint, err = g.Runtime.Checkpoint(ctx); err != nil {
					return err
				}
			}
			continue
		}
		if err != nil {
			return err
		}
		signed, seen, err := ledger.Cosign(checkpoint, lines, w.Key)
		if err != nil {
			return fmt.Errorf("%w; check its key in the config", err)
		}
		state.Checkpoint, state.Size, state.Time = string(signed), seen.Size, seen.Time
		return nil
	}
}

// note records how an attempt ended, and sets when the next is due.
func (g *gatherer) note(w *witness, state keys.Witnessed, checkpoint string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		if state.Problem != "" {
			g.Log.Info("a witness cosigns again", "witness", w.Name, "records", state.Size)
		}
		state.Problem, state.Since, state.Forked = "", time.Time{}, false
		w.failures, w.settled = 0, checkpoint
	} else {
		forked := errors.Is(err, errForked)
		if forked {
			g.Log.Error("A WITNESS REFUSES THIS LEDGER: it has seen another history", "witness", w.Name, "error", err)
		} else if w.failures == 0 {
			g.Log.Warn("a witness did not cosign; it will be asked again", "witness", w.Name, "error", err)
		}
		if state.Problem == "" {
			state.Since = time.Now().UTC()
		}
		// A witness that has refused and then goes quiet has still refused.
		if forked || !state.Forked {
			state.Problem, state.Forked = err.Error(), forked
		}
		w.due = time.Now().Add(min(time.Second<<min(w.failures, 16), maxBackoff))
		w.failures, w.settled = w.failures+1, ""
	}
	w.state, w.busy = state, false
	g.save()
}

func (g *gatherer) save() {
	var all []keys.Witnessed
	for _, w := range g.witnesses {
		all = append(all, w.state)
	}
	if err := g.Keys.SaveWitnesses(all); err != nil {
		g.Log.Error("the witnesses' signatures could not be saved", "error", err)
	}
}
