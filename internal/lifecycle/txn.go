package lifecycle

import (
	"context"
	"crypto/sha256"
	"errors"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// txn is one caller's turn with the store.
type txn struct {
	*store.Tx
	keys *keys.Keys
	site *Site // nil at a centre
	who  call.Caller
	// jobs are the executions that it recorded for the gateway, to send once durable.
	jobs []*job
	// seats are the capacities that the caller can vote in, once looked up.
	seats []gate.Voter
}

func (t *txn) policy() *policy.Policy { return t.Snapshot().Policy }

// add appends a record that the caller caused.
func (t *txn) add(r record.Record) {
	r.By = t.who.Token
	t.Append(r)
}

// errAgain means that what was prepared outside the lock is out of date.
var errAgain = errors.New("prepare again")

// maxTries bounds how often a request is prepared again.
const maxTries = 8

// again repeats try while it returns errAgain.
func again(try func() error) error {
	for range maxTries {
		if err := try(); !errors.Is(err, errAgain) {
			return err
		}
	}
	return refuse(CodeUnavailable, "The policy kept changing while this was being decided. Repeat the request.")
}

// read runs fn on one consistent state.
func (rt *Runtime) read(ctx context.Context, who call.Caller, fn func(*txn) error) error {
	err := rt.store.View(ctx, rt.now(), func(tx *store.Tx) error { return fn(&txn{Tx: tx, keys: rt.keys, site: rt.site, who: who}) })
	if errors.Is(err, store.ErrUnavailable) {
		return errStoreAway // The follower logs the cause, once.
	}
	return err
}

// write runs fn under the ledger's lock, and returns once its records are durable.
// Only then are the executions that it recorded sent.
func (rt *Runtime) write(ctx context.Context, who call.Caller, fn func(*txn) error) error {
	if who.Role != call.RoleAdmin && who.Role != call.RolePerson && ctx.Value(urgentKey{}) == nil {
		if err := rt.checkRoom(); err != nil {
			return err
		}
	}
	var t *txn
	var refused error
	err := rt.writer.Write(ctx, func(tx *store.Tx) error {
		t = &txn{Tx: tx, keys: rt.keys, site: rt.site, who: who}
		if refused = t.checkToken(); refused == nil {
			refused = fn(t)
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		rt.log.Error("the ledger could not be written", "error", err)
		return refuse(CodeUnavailable, "The ledger could not be written, so nothing was permitted. Repeat the request; the server's log has the cause.")
	}
	if err != nil {
		return err
	}
	if err := rt.pin(ctx); err != nil {
		return err
	}
	for _, j := range t.jobs {
		rt.send(j)
	}
	return refused
}

// system is write for the Runtime's own records.
func (rt *Runtime) system(ctx context.Context, fn func(*txn) error) error {
	return rt.writer.Write(ctx, func(tx *store.Tx) error { return fn(&txn{Tx: tx, keys: rt.keys, site: rt.site}) })
}

type requestKey struct{}

type request struct {
	route, key string
	content    [sha256.Size]byte
}

// WithRequest marks the call made with ctx as idempotent. For a day, the same token,
// route and key get the first answer as it now stands, and change nothing.
func WithRequest(ctx context.Context, route, key string, body []byte) context.Context {
	if key == "" {
		return ctx
	}
	if v, err := call.ParseResult(body); err == nil {
		body = call.Canonical(v)
	}
	return context.WithValue(ctx, requestKey{}, request{route, key, sha256.Sum256(body)})
}

// answer is write for a request that may be repeated. fn returns the id of what it
// made, and is not run for a repeat. A refusal is not remembered.
func (rt *Runtime) answer(ctx context.Context, who call.Caller, fn func(*txn) (string, error)) (id string, err error) {
	var terms *record.Request
	if r, ok := ctx.Value(requestKey{}).(request); ok {
		key := rt.keys.Hash("request", who.Token, r.route, r.key)
		terms = &record.Request{Key: key, Content: rt.keys.Hash("content", key, string(r.content[:]))}
	}
	err = rt.write(ctx, who, func(t *txn) (err error) {
		if terms == nil {
			id, err = fn(t)
			return err
		}
		if first := t.Request(terms.Key); first != nil {
			if id = first.Answer; first.Content != terms.Content {
				return refuse(CodeIdempotencyMismatch, "This Idempotency-Key was used for a different request; give each request its own key.")
			}
			return nil
		}
		if id, err = fn(t); err == nil {
			t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindRequest, ID: id}, Terms: terms})
		}
		return err
	})
	return id, err
}

// refused records a refused vote or redemption, and returns the refusal. The
// decision's id is empty where the request named none that exists.
func (t *txn) refused(of, decisionID string, r *Refusal) error {
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindRefusal, ID: decisionID},
		Terms: &record.Refusal{Of: of, Code: r.Code},
		Body:  &record.Note{By: t.who.Name, Reason: r.Message},
	})
	return r
}

// end records the end of a token, run, delegation or halt.
func (t *txn) end(id string) {
	t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindEnd, ID: id}, Body: &record.Note{By: t.who.Name}})
}
