package lifecycle

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Caps bound what one agent may ask of the Runtime. Zero sets no cap.
type Caps struct {
	InFlight       int   // calls under way in this process
	Waiting        int   // Asks that wait
	BytesPerMinute int64 // of calls and results that this process records
}

const (
	// recordSize is about what a decision records, besides what its caller sent.
	recordSize = 1 << 10
	// An agent's bodies above largeBody take turns, so that no more than bodiesAtOnce are in memory.
	largeBody    = 256 << 10
	bodiesAtOnce = 128 << 20
	// idleShares is how many shares may pile up before those that are unused are dropped.
	idleShares = 4096
)

// shares holds each agent to the Caps.
type shares struct {
	Caps
	now func() time.Time
	mu  sync.Mutex
	of  map[string]*share
}

type share struct {
	calls int
	// spent is the sum of seconds, which holds the bytes of each of the last sixty.
	spent   int64
	seconds [60]int64
	at      int64 // the latest of them, in Unix time
	bodies  *semaphore.Weighted
}

func (s *share) add(bytes int) {
	s.spent += int64(bytes)
	s.seconds[s.at%60] += int64(bytes)
}

// get returns an agent's share as it is now. The lock must be held.
func (s *shares) get(agent string) *share {
	now := s.now().Unix()
	mine := s.of[agent]
	if mine == nil {
		if len(s.of) >= idleShares {
			maps.DeleteFunc(s.of, func(_ string, other *share) bool { return other.calls == 0 && now-other.at > 60 })
		}
		mine = &share{at: now, bodies: semaphore.NewWeighted(bodiesAtOnce)}
		s.of[agent] = mine
	}
	for mine.at = max(mine.at, now-60); mine.at < now; {
		mine.at++
		mine.add(-int(mine.seconds[mine.at%60]))
	}
	return mine
}

// check refuses an agent that is at a cap, or whose next bytes would take it past one.
// A call that is larger than a whole minute's cap passes only when nothing is spent.
func (s *shares) check(agent string, mine *share, bytes int64) error {
	switch {
	case s.InFlight > 0 && mine.calls >= s.InFlight:
		return refuse(CodeTooMany, "The agent %s already has %d calls under way, the most that caps.in_flight allows. Repeat the call when one has ended.", agent, s.InFlight)
	case s.BytesPerMinute > 0 && mine.spent > 0 && mine.spent+bytes > s.BytesPerMinute:
		return refuse(CodeTooMany, "The agent %s has had more recorded than the %d bytes a minute that caps.bytes_per_minute allows. Wait, and send less.", agent, s.BytesPerMinute)
	}
	return nil
}

// enter counts a call as under way, until leave is called.
func (s *shares) enter(agent string) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	mine := s.get(agent)
	if err := s.check(agent, mine, recordSize); err != nil {
		return nil, err
	}
	mine.calls++
	mine.add(recordSize)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		mine.calls--
	}, nil
}

func (s *shares) charge(agent string, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.get(agent).add(bytes)
}

// recordedSize is the part of a ruling whose size its caller chose.
func recordedSize(body *record.RulingBody) int {
	size := len(body.Input.Signal.Args.Raw()) + len(body.Claims) + len(body.Envelope)
	for _, path := range body.Input.Signal.Paths {
		size += len(path)
	}
	for _, fact := range body.Input.Facts {
		size += len(fact.Value)
	}
	return size
}

// Reserve is for a handler that is about to read a body of so many bytes. It refuses
// an agent that is past its caps before the work of reading, and makes an agent's large
// bodies take turns. The turn ends with ctx, which must be the request's.
func (rt *Runtime) Reserve(ctx context.Context, who call.Caller, bytes int64) error {
	if bytes <= largeBody || who.Role != call.RoleAgent {
		return nil
	}
	s, weight := &rt.shares, min(bytes, bodiesAtOnce)
	s.mu.Lock()
	mine := s.get(who.Name)
	s.mu.Unlock()
	if err := mine.bodies.Acquire(ctx, weight); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { mine.bodies.Release(weight) })
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.check(who.Name, s.get(who.Name), min(bytes, call.MaxRequest))
}
