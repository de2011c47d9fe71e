package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/inbound/api"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

const (
	// sampleLife is how long an answer from the store serves every probe and scrape.
	// They need no token, so they must not be able to load it.
	sampleLife = time.Second
	// sampleWait is how long the store may take before it counts as not answering.
	sampleWait = 2 * time.Second
)

// Leave fails /readyz from now on, and asks clients to close their connections.
// Everything is still served, so that a load balancer has time to notice before Close.
func (s *Server) Leave() { s.leaving.Store(true) }

func (s *Server) started() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

// unready says why no calls should be sent here, or "". An upstream that is down is
// no reason: it is down for every replica, and the others still work.
func (s *Server) unready() string {
	if s.leaving.Load() {
		return "The Runtime is stopping."
	}
	if _, err := s.writable.get(); errors.Is(err, lifecycle.ErrCannotSign) {
		return "This replica lacks the ledger's present keys; the server's log has the fix."
	} else if err != nil {
		return "The store cannot be written now; the server's log has the cause."
	}
	return ""
}

// whileServing answers for next when the server is stopping, or its store is failing.
func (s *Server) whileServing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if why := s.unready(); why != "" {
			api.Refuse(w, r, lifecycle.CodeUnavailable, why)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) tryStore(ctx context.Context) (struct{}, error) {
	err := s.runtime.Writable(ctx)
	if errors.Is(err, lifecycle.ErrCannotSign) {
		return struct{}{}, err // The failure to save a checkpoint logs the fix.
	}
	switch was := s.storeFailing.Swap(err != nil); {
	case err != nil && !was && !s.leaving.Load():
		s.log.Error("not ready, because the store cannot be written", "error", err)
	case err == nil && was:
		s.log.Info("the store can be written again")
	}
	return struct{}{}, err
}

// sampler shares one read between all who ask at about the same time. A read that
// hangs holds one goroutine, however often it is asked for.
type sampler[T any] struct {
	read   func(context.Context) (T, error)
	mu     sync.Mutex
	latest *sample[T]
}

type sample[T any] struct {
	began time.Time
	done  chan struct{}
	value T
	err   error
}

var errSlowStore = errors.New("the store does not answer")

func (s *sampler[T]) get() (value T, err error) {
	current := s.current()
	select {
	case <-current.done:
	case <-time.After(time.Until(current.began.Add(sampleWait))):
	}
	if !current.ended() {
		return value, errSlowStore
	}
	return current.value, current.err
}

func (s *sampler[T]) current() *sample[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil || s.latest.ended() && time.Since(s.latest.began) > sampleLife {
		next := &sample[T]{began: time.Now(), done: make(chan struct{})}
		s.latest = next
		go func() {
			defer close(next.done)
			ctx, cancel := context.WithTimeout(context.Background(), sampleWait)
			defer cancel()
			next.value, next.err = s.read(ctx)
		}()
	}
	return s.latest
}

func (s *sample[T]) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}
