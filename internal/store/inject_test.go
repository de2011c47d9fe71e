package store

import (
	"errors"
	"sync"
)

// ErrInjected is the failure that Faults makes.
var ErrInjected = errors.New("disk I/O error")

// Fate is what becomes of a commit.
type Fate int

// Only Sound reports success.
const (
	Sound Fate = iota
	Lost
	Saved
)

// Faults stands between the writer and its real connection.
type Faults struct {
	session
	mu        sync.Mutex
	fates     []Fate
	countdown int
	made      int
}

// Faults must be called before the store is written.
func (s *Store) Faults() *Faults {
	c := <-s.writing
	f := &Faults{session: c.session}
	c.session = f
	s.writing <- c
	return f
}

// Commits sets the fates of the next commits.
func (f *Faults) Commits(fates ...Fate) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fates = fates
}

// Statement fails the nth statement from now. Zero fails none.
func (f *Faults) Statement(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.countdown = n
}

// Made counts the failures so far.
func (f *Faults) Made() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.made
}

func (f *Faults) statement(run func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := run()
	if f.countdown--; f.countdown == 0 {
		f.made++
		return ErrInjected
	}
	return err
}

func (f *Faults) begin(write bool, h *headRow) error {
	return f.statement(func() error { return f.session.begin(write, h) })
}

func (f *Faults) exec(query string, args []any) error {
	return f.statement(func() error { return f.session.exec(query, args) })
}

func (f *Faults) each(query string, args, dest []any, visit func() bool) error {
	return f.statement(func() error { return f.session.each(query, args, dest, visit) })
}

func (f *Faults) commit() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	fate := Sound
	if len(f.fates) > 0 {
		fate, f.fates = f.fates[0], f.fates[1:]
	}
	if fate != Lost {
		if err := f.session.commit(); err != nil || fate == Sound {
			return err
		}
	}
	f.made++
	return ErrInjected
}
