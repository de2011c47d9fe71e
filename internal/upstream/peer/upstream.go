// Package peer sends redeemed calls to another organisation's Runtime, which decides them
// again. It believes only what that Runtime signs, and follows a call for as long as it waits there.
package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/federation"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	// visitEvery is how often the offer is read and checkpoints are exchanged. A call brings
	// that forward, to no sooner than visitGap after the last time.
	visitEvery = 10 * time.Second
	visitGap   = time.Second
	// maxRounds lets one exchange learn the other's size, get a cosignature and give one.
	maxRounds = 3
	// maxReply allows for a result that doubles in size as a JSON string.
	maxReply = 2*call.MaxResult + federation.MaxProof
)

var errNothingLent = errors.New("it has no delegation to us in force; the other organisation gives one with `runtimeos delegate` and a --ttl")

// Upstream is one peer. It implements lifecycle.Remote.
type Upstream struct {
	cfg    config.Upstream
	client *outbound.Client
	log    *slog.Logger
	// Book has no Runtime until Join, and never in a probe.
	federation.Book

	borrowed atomic.Pointer[[]view.Delegation]
	trouble  atomic.Pointer[view.Health]
	nudge    chan struct{}
	told     int64 // the size at which the peer last saw our ledger
	stop     context.CancelFunc
	visiting sync.WaitGroup
}

// New returns an upstream that has sent nothing yet.
func New(cfg config.Upstream, client *outbound.Client, log *slog.Logger) *Upstream {
	return &Upstream{
		cfg: cfg, client: client, log: log.With("upstream", cfg.Name), nudge: make(chan struct{}, 1), stop: func() {},
		Book: federation.Book{Name: cfg.Name, Key: cfg.Peer.Key, Log: log},
	}
}

// Join gives the upstream the Runtime that it speaks for. It comes before Start.
func (u *Upstream) Join(rt *lifecycle.Runtime) { u.Runtime = rt }

// Timeout implements lifecycle.Upstream.
func (u *Upstream) Timeout() time.Duration { return u.cfg.Timeout }

// Wait implements lifecycle.Remote.
func (u *Upstream) Wait() time.Duration { return u.cfg.Peer.Wait }

// refusal is a reply that is not a message. Nothing vouches for it but the connection.
type refusal struct {
	status int
	detail string
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("it answered HTTP %d: %s", r.status, strings.TrimSuffix(r.detail, ".")), ": ")
}

// send posts a signed message, or with none gets the offer. It returns a reply of the step wanted.
func (u *Upstream) send(ctx context.Context, m *federation.Message, want string) (*federation.Message, *receipt.Side, error) {
	method, body := http.MethodGet, []byte(nil)
	if m != nil {
		method = http.MethodPost
		body, _ = call.Marshal(m) // Our own types always marshal.
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(u.cfg.URL, "/")+federation.Path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, fmt.Errorf("%w: its url is not valid", outbound.ErrNotSent)
	}
	req.Header.Set("Content-Type", wire.TypeJSON)
	resp, err := u.client.Do(req, outbound.Options{Own: true, Read: m == nil || m.Proof.Step != federation.Propose})
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	data, err := wire.ReadAll(resp.Body, maxReply)
	if resp.StatusCode != http.StatusOK {
		return nil, nil, &refusal{resp.StatusCode, u.words(wire.AsObject(data).Text("detail"))}
	}
	reply := new(federation.Message)
	if err != nil || json.Unmarshal(data, reply) != nil {
		return nil, nil, errors.New("its answer is cut short, too large, or not a Runtime's")
	}
	var own string
	if u.Runtime != nil {
		own = u.Runtime.Origin()
	}
	side, err := reply.Open(u.Key, own)
	if err != nil {
		return nil, nil, fmt.Errorf("its answer is not believed, since %s; check the keys that were exchanged", u.words(err.Error()))
	}
	if reply.Proof.Step != want {
		return nil, nil, errors.New("its answer is to another request")
	}
	return reply, side, nil
}

// words makes a peer's text fit for a sentence of ours.
func (u *Upstream) words(text string) string {
	return call.Shorten(strings.Join(strings.Fields(u.client.Scrub(text)), " "), 1000)
}

// Start keeps the peer's tools on offer and the checkpoints cosigned, and yields the first attempt's result.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	ctx, stop := context.WithCancel(context.Background())
	u.stop = stop
	first := make(chan error, 1)
	u.visiting.Go(func() {
		report := first
		for retry := 100 * time.Millisecond; ; {
			err := u.visit(ctx, offer)
			pause := visitEvery
			if err == nil {
				u.trouble.Store(nil)
				retry = 100 * time.Millisecond
			} else {
				if u.trouble.Swap(&view.Health{Error: err.Error(), ErrorAt: time.Now()}) == nil && ctx.Err() == nil {
					u.log.Warn("a peer cannot be used; trying again", "error", err)
				}
				pause, retry = retry, min(2*retry, visitEvery)
			}
			if report != nil {
				report <- err
				report = nil
			}
			if !sleep.For(ctx, min(pause, visitGap)) || !sleep.Until(ctx, pause-visitGap, u.nudge) {
				return
			}
		}
	})
	return first
}

func (u *Upstream) visit(life context.Context, offer func(context.Context, []lifecycle.Tool) error) error {
	ctx, cancel := context.WithTimeout(life, u.cfg.Timeout)
	defer cancel()
	o, err := u.readOffer(ctx)
	if err == nil && u.Runtime != nil {
		err = u.exchange(ctx)
	}
	if err != nil && u.Runtime != nil && life.Err() == nil {
		err = u.Failed(life, err)
	}
	if err == nil && u.Runtime != nil {
		err = u.forked(ctx)
	}
	if o == nil {
		return err
	}
	for i, tool := range o.Tools {
		name := u.cfg.Prefix + tool.Action
		o.Tools[i] = lifecycle.Tool{Action: name, Upstream: u.cfg.Name, Schema: tool.Schema, Definition: wire.AsObject(tool.Definition).With("name", wire.Quote(name)).JSON()}
	}
	if err == nil && len(o.Delegations) == 0 {
		err = errNothingLent
	}
	return errors.Join(offer(life, o.Tools), err)
}

func (u *Upstream) readOffer(ctx context.Context) (*federation.Offer, error) {
	reply, _, err := u.send(ctx, nil, federation.Offered)
	if err != nil {
		return nil, err
	}
	o := new(federation.Offer)
	if json.Unmarshal(u.client.ScrubJSON([]byte(reply.Content)), o) != nil {
		return nil, errors.New("its offer cannot be read")
	}
	u.borrowed.Store(&o.Delegations)
	return o, nil
}

// exchange has each side cosign the other's checkpoint.
func (u *Upstream) exchange(ctx context.Context) error {
	known, err := u.Read(ctx)
	if err != nil {
		return err
	}
	ours := federation.Greet(known)
	for range maxRounds {
		m := federation.New(u.Key, federation.Witness).Carry(ours)
		m.Proof.Since = u.told
		if err := u.Runtime.Vouch(ctx, "", m.Proof, nil); err != nil {
			return err
		}
		reply, side, err := u.send(ctx, m, federation.Witnessed)
		if err != nil {
			return err
		}
		theirs, next, err := u.Hear(ctx, reply, side)
		if err != nil {
			return err
		}
		settled := next == ours && theirs.Seen == u.told
		if ours, u.told = next, theirs.Seen; settled {
			break
		}
	}
	return nil
}

// forked returns why no new call may cross, or nil.
func (u *Upstream) forked(ctx context.Context) error {
	switch p, err := u.Read(ctx); {
	case err != nil:
		return err
	case p.Fork != "":
		return errors.New("its ledger no longer extends the checkpoint that we cosigned; " + federation.Remedy)
	case p.Witness.Forked:
		return errors.New(p.Witness.Problem)
	}
	return nil
}

// Borrowed implements lifecycle.Remote.
func (u *Upstream) Borrowed() []view.Delegation {
	if held := u.borrowed.Load(); held != nil {
		return *held
	}
	return nil
}

// Renounce implements lifecycle.Remote. The peer is not told of an id that is not its own.
func (u *Upstream) Renounce(ctx context.Context, id string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, u.cfg.Timeout)
	defer cancel()
	is := func(d view.Delegation) bool { return d.ID == id }
	o, err := u.readOffer(ctx)
	if err != nil || !slices.ContainsFunc(o.Delegations, is) {
		return false, err
	}
	m := federation.New(u.Key, federation.Renounce).Carry(id)
	if err := u.Runtime.Vouch(ctx, "", m.Proof, nil); err != nil {
		return true, err
	}
	reply, _, err := u.send(ctx, m, federation.Renounced)
	if err != nil {
		return true, err
	}
	if reply.Content != m.Content {
		return true, errors.New("its answer is to another request")
	}
	u.borrowed.Store(new(slices.DeleteFunc(slices.Clone(o.Delegations), is)))
	sleep.Wake(u.nudge)
	return true, nil
}

// Health says how the last request went, and whether the peer can be used.
func (u *Upstream) Health() view.Health {
	h := u.client.Health()
	if t := u.trouble.Load(); t != nil {
		h.Troubled, h.Error, h.ErrorAt = true, t.Error, t.ErrorAt
	}
	return h
}

// Close stops visiting, and ends idle connections.
func (u *Upstream) Close() error {
	u.stop()
	u.visiting.Wait()
	u.client.Close()
	return nil
}
