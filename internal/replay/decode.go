package replay

import (
	"bytes"
	"cmp"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Records are decoded in pages of about pageBytes, at most pagesAhead before their visit.
const pageBytes, pagesAhead = 64 << 10, 4

// page is some records on their way to being decoded.
type page struct {
	stored []ledger.Record
	bytes  int

	done    chan struct{}
	records []record.Record
	err     error // of the record after those
}

// add copies a record, whose bytes are good only during a visit.
func (p *page) add(r ledger.Record) {
	r.Leaf, r.Body.JSON = bytes.Clone(r.Leaf), bytes.Clone(r.Body.JSON)
	p.stored, p.bytes = append(p.stored, r), p.bytes+len(r.Leaf)+len(r.Body.JSON)+len(r.Redacted.JSON)
}

func (p *page) decode() {
	defer close(p.done)
	p.records = make([]record.Record, 0, len(p.stored))
	for _, stored := range p.stored {
		var r record.Record
		if r, p.err = record.Decode(stored); p.err != nil {
			return
		}
		if stored.Redacted.JSON == nil {
			r.Redacted = "" // So that absent can tell an erased record from a redacted one.
		}
		p.records = append(p.records, r)
	}
}

func (p *page) visit(visit func(record.Record) error) error {
	<-p.done
	for _, r := range p.records {
		if err := visit(r); err != nil {
			return err
		}
	}
	return p.err
}

// each passes the history's records to visit, in order and on the caller's goroutine.
// Decoding is half of a replay's work, so other cores do it a few pages ahead.
func (h History) each(visit func(record.Record) error) error {
	var ahead []*page
	var failed error
	filling := new(page)
	// turn starts decoding the page that was being filled, and visits until at most so many are left.
	turn := func(left int) {
		filling.done = make(chan struct{})
		go filling.decode()
		ahead, filling = append(ahead, filling), new(page)
		for ; len(ahead) > left && failed == nil; ahead = ahead[1:] {
			failed = ahead[0].visit(visit)
		}
	}

	err := h(func(stored ledger.Record) error {
		switch filling.add(stored); {
		case filling.bytes > 16*pageBytes: // Large records go one at a time.
			turn(0)
		case filling.bytes > pageBytes:
			turn(pagesAhead)
		}
		return failed
	})
	// What came before a failure of the history is still visited.
	turn(0)
	return cmp.Or(failed, err)
}
