package ledger_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"golang.org/x/mod/sumdb/note"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

var epoch = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// book is a ledger in memory. The same calls give the same bytes.
type book struct {
	signer  *ledger.Signer
	keys    ledger.PublicKeys
	records []ledger.Record
}

// newBook returns a ledger that holds only its keys, which are made from seed.
func newBook(seed string) *book {
	private, _, err := note.GenerateKey(strings.NewReader(strings.Repeat(seed, 32)), "runtimeos/example")
	b := &book{signer: must(ledger.NewSigner(must(private, err)))}
	b.keys = ledger.PublicKeys{
		Ledger: b.signer.VerifierKey(),
		Permit: []byte(`{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}`),
	}
	b.add(ledger.Leaf{Kind: ledger.KindKeys, Terms: must(call.Marshal(b.keys))}, "", "")
	return b
}

// sample has a record of each shape: with no body, with one, and with a redacted one.
func sample() *book {
	b := newBook("a")
	b.add(ledger.Leaf{Kind: ledger.KindDecision, ID: "dec_1", Action: "refund", Verdict: "act"}, `{"amount":40.10,"note":"<é> 😀"}`, "")
	b.add(ledger.Leaf{Kind: ledger.KindDecision, ID: "dec_2", Action: "refund", Verdict: "ask"}, `{"card":"4242424242424242"}`, `{"card":"[redacted]"}`)
	b.add(ledger.Leaf{Kind: ledger.KindRecheck, ID: "dec_2", Verdict: "act"}, "", "")
	b.add(ledger.Leaf{Kind: ledger.KindDecision, ID: "dec_3", Action: "wire", Verdict: "stop"}, `{"to":"x"}`, "")
	return b
}

func (b *book) add(leaf ledger.Leaf, body, redacted string) {
	index := int64(len(b.records))
	part := func(text string) ledger.Part {
		if text == "" {
			return ledger.Part{}
		}
		return ledger.Part{Salt: fmt.Appendf(nil, "%016x", int(index)+len(text)), JSON: []byte(text)}
	}
	r := ledger.Record{Index: index, Body: part(body), Redacted: part(redacted)}
	leaf.Format, leaf.Index, leaf.Time = ledger.Format, index, epoch.Add(time.Duration(index/2)*time.Second)
	leaf.Body, leaf.Redacted = r.Body.Hash(), r.Redacted.Hash()
	r.Leaf = must(leaf.Bytes())
	b.records = append(b.records, r)
}

// rewrite changes a leaf as the holder of the store could.
func (b *book) rewrite(index int, from, to string) *book {
	b.records[index].Leaf = []byte(replace(string(b.records[index].Leaf), from, to))
	return b
}

func replace(text, from, to string) string {
	if !strings.Contains(text, from) {
		panic("no " + from + " in " + text)
	}
	return strings.Replace(text, from, to, 1)
}

func (b *book) checkpoint(size int) []byte {
	var tree ledger.Tree
	for _, r := range b.records[:size] {
		tree.Append(ledger.LeafHash(r.Leaf), nil)
	}
	return must(b.signer.Sign(tree.Size(), tree.Root()))
}

func (b *book) all() iter.Seq2[ledger.Record, error] {
	return func(yield func(ledger.Record, error) bool) {
		for _, r := range b.records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func (b *book) export() string { return b.exportWith(b.checkpoint(len(b.records))) }

func (b *book) exportWith(checkpoint []byte) string {
	var out bytes.Buffer
	err := ledger.Export(&out, ledger.Head{Keys: b.keys}, b.all(), ending(checkpoint))
	return must(out.String(), err)
}

func ending(checkpoint []byte) func() []byte { return func() []byte { return checkpoint } }

func (b *book) lines() []string { return slices.Collect(strings.Lines(b.export())) }

func verify(export string, o ledger.VerifyOptions) (ledger.Report, error) {
	return ledger.Verify(strings.NewReader(export), o)
}

// failure requires that an export fails a check.
func failure(t *testing.T, export string, o ledger.VerifyOptions) ledger.Failure {
	t.Helper()
	_, err := verify(export, o)
	f, ok := errors.AsType[*ledger.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a Failure, for:\n%s", err, export)
	}
	return *f
}

func toUTF16(text string, order binary.ByteOrder) string {
	return string(must(binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text)))))
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
