package ledger_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// forgery is a ledger as an operator who holds its keys could rewrite it: every proof
// and signature of the Runtime's holds.
type forgery struct {
	pair    *keys.Pair
	records []ledger.Record
	nodes   map[[2]int64]ledger.Hash
	tree    ledger.Tree
}

// forge replaces a pattern in the leaf and the body of the last record of a kind.
func (o *office) forge(kind ledger.Kind, pattern, with string) *forgery {
	o.t.Helper()
	f := &forgery{pair: must(keys.Open(o.keysDir())).Current(), nodes: map[[2]int64]ledger.Hash{}}
	all, re := o.Records(kind), regexp.MustCompile(pattern)
	must(ledger.Verify(bytes.NewReader(o.Export()), ledger.VerifyOptions{Visit: func(r ledger.Record) error {
		raw, body := bytes.Clone(r.Leaf), bytes.Clone(r.Body.JSON)
		if r.Index == all[len(all)-1].Leaf.Index {
			if !re.Match(raw) && !re.Match(body) {
				o.t.Fatalf("no %s in %s %s", pattern, raw, body)
			}
			raw, body = re.ReplaceAll(raw, []byte(with)), re.ReplaceAll(body, []byte(with))
		}
		leaf := must(ledger.ParseLeaf(raw))
		if len(body) > 0 {
			r.Body = ledger.NewPart(body)
		}
		leaf.Body = r.Body.Hash()
		r.Leaf = must(leaf.Bytes())
		f.records = append(f.records, r)
		f.tree.Append(ledger.LeafHash(r.Leaf), func(level int, n int64, h tlog.Hash) { f.nodes[[2]int64{int64(level), n}] = h })
		return nil
	}}))
	return f
}

// check seals a receipt with the records of an honest one, but for any left out, and checks it.
func (f *forgery) check(honest []byte, leaveOut ...int64) error {
	var r ledger.Receipt
	if err := json.Unmarshal(honest, &r); err != nil {
		return err
	}
	nodes := ledger.Nodes(func(level int, n int64) (ledger.Hash, error) { return f.nodes[[2]int64{int64(level), n}], nil })
	r.Records = slices.DeleteFunc(r.Records, func(e ledger.Entry) bool { return slices.Contains(leaveOut, e.Index) })
	for i, e := range r.Records {
		r.Records[i] = ledger.NewEntry(f.records[e.Index], must(nodes.Inclusion(e.Index, f.tree.Size())))
	}
	if err := f.pair.Ledger.Seal(&r, f.tree.Size(), f.tree.Root()); err != nil {
		return err
	}
	_, err := receipt.Check(bytes.NewReader(must(json.Marshal(r))), ledger.VerifyOptions{Key: f.pair.Ledger.VerifierKey()})
	return err
}

func (f *forgery) export() string {
	var out bytes.Buffer
	err := ledger.Export(&out, ledger.Head{Keys: f.pair.Public()}, func(yield func(ledger.Record, error) bool) {
		_ = slices.ContainsFunc(f.records, func(r ledger.Record) bool { return !yield(r, nil) })
	}, func() []byte { return must(f.pair.Ledger.Sign(f.tree.Size(), f.tree.Root())) })
	return must(out.String(), err)
}

func TestTheKeysHolderCannotForgeAStory(t *testing.T) {
	o := start(t, runtimetest.Options{})
	d := o.wire()
	honest := o.receipt(d.ID, "")
	unchanged := o.forge(ledger.KindVote, `^`, "")
	check(t, unchanged.check(honest))

	for _, c := range []struct {
		kind                ledger.Kind
		pattern, with, want string
	}{
		{ledger.KindDecision, `12345\.60`, "1", "a vote on something other than"},
		{ledger.KindDecision, `"board"`, `"manager"`, "its policy gives"},
		{ledger.KindRecheck, `12345\.60`, "99999", "permits another call"},
		{ledger.KindVote, `"signature":"[^"]*"`, `"signature":"AAAA"`, "not signed by its voter's passkey"},
		{ledger.KindVote, `,"as":.*`, "}", "the votes do not pass its gates"},
		{ledger.KindVote, bo, ana, "not those of the token"},
		{ledger.KindPasskey, bo, cy, "not signed by its voter's passkey"},
		{ledger.KindPolicy, `quorum: 2`, `quorum: 1`, "digest"},
		{ledger.KindRecheck, `"status":"permitted"`, `"status":"pending"`, "from pending to used"},
		{ledger.KindRecheck, `"max_execution":1`, `"max_execution":0`, "as often as it allows"},
	} {
		fails(t, o.forge(c.kind, c.pattern, c.with).check(honest), c.want)
	}
	fails(t, unchanged.check(honest, o.Records(ledger.KindVote)[0].Leaf.Index), "which the receipt leaves out")

	o.WriteFile("forged.jsonl", o.forge(ledger.KindVote, `"signature":"[^"]*"`, `"signature":"AAAA"`).export())
	holds(t, o.command(1, "ledger", "verify", "forged.jsonl", "--key", o.key()), "(vote): a vote is not signed by its voter's passkey")
}
