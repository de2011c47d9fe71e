package replay

import (
	"errors"
	"fmt"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

func TestRecordsAreVisitedInOrderUpToTheFirstFailure(t *testing.T) {
	const size, at, never = 20_000, 12_345, -1
	errCut, errEnough := errors.New("cut"), errors.New("enough")
	for _, c := range []struct{ cut, damaged, enough, want int64 }{
		{never, never, never, size}, {at, never, never, at}, {never, at, never, at}, {at + 1, never, at, at},
	} {
		history := History(func(visit func(ledger.Record) error) error {
			var leaf []byte // It is reused, as a reader of exports does.
			for i := range int64(size) {
				if leaf = fmt.Appendf(leaf[:0], `{"v":1,"index":%d,"kind":"collection"}`, i); i == c.damaged {
					leaf = leaf[:5]
				}
				if i == c.cut {
					return errCut
				}
				if err := visit(ledger.Record{Index: i, Leaf: leaf}); err != nil {
					return err
				}
			}
			return nil
		})
		var seen int64
		err := history.each(func(r record.Record) error {
			if r.Index != seen {
				t.Fatalf("record %d came in place of %d", r.Index, seen)
			}
			if seen == c.enough {
				return errEnough
			}
			seen++
			return nil
		})
		if seen != c.want || (err == nil) != (seen == size) || errors.Is(err, errEnough) != (c.enough != never) {
			t.Errorf("%+v: saw %d records, and then %v", c, seen, err)
		}
	}
}
