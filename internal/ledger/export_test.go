package ledger_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Auditors keep exports for years, so the bytes of format 1 never change.
func TestFormatIsPinned(t *testing.T) {
	pinned := string(must(os.ReadFile("testdata/format1.jsonl")))
	if got := sample().export(); got != strings.ReplaceAll(pinned, "\r\n", "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", got, pinned)
	}
}

func TestDocsShowARealExport(t *testing.T) {
	_, example, _ := strings.Cut(string(must(os.ReadFile("../../docs/ledger-format.md"))), "```jsonl")
	example, _, _ = strings.Cut(example, "```")
	if _, err := verify(example, ledger.VerifyOptions{}); err != nil {
		t.Error(err)
	}
}

// This follows docs/ledger-format.md with the standard library alone, as an auditor would.
func TestAnAuditorsOwnChecker(t *testing.T) {
	sum := func(parts ...[]byte) []byte {
		h := sha256.Sum256(slices.Concat(parts...))
		return h[:]
	}
	var root func(hashes [][]byte) []byte
	root = func(hashes [][]byte) []byte {
		if len(hashes) == 1 {
			return hashes[0]
		}
		k := 1
		for 2*k < len(hashes) {
			k *= 2
		}
		return sum([]byte{1}, root(hashes[:k]), root(hashes[k:]))
	}
	read := func(data []byte, into any) {
		if err := json.Unmarshal(data, into); err != nil {
			t.Fatal(err)
		}
	}

	lines := sample().lines()
	var hashes [][]byte
	chain := make([]byte, 32)
	for i, text := range lines[1 : len(lines)-1] {
		var line struct {
			Leaf, Body  json.RawMessage
			Salt, Chain []byte
		}
		var leaf struct{ Body, Redacted []byte }
		read([]byte(text), &line)
		read(line.Leaf, &leaf)
		hashes = append(hashes, sum([]byte{0}, line.Leaf))
		if chain = sum(chain, hashes[i]); !bytes.Equal(chain, line.Chain) {
			t.Errorf("record %d: wrong chain", i)
		}
		if leaf.Redacted != nil {
			leaf.Body = leaf.Redacted
		}
		if leaf.Body != nil && !bytes.Equal(leaf.Body, sum(line.Salt, line.Body)) {
			t.Errorf("record %d: wrong body", i)
		}
	}

	var ends struct {
		Keys       struct{ Ledger string }
		Checkpoint string
	}
	read([]byte(lines[0]), &ends)
	read([]byte(lines[len(lines)-1]), &ends)
	key := strings.SplitN(ends.Keys.Ledger, "+", 3)
	text := fmt.Sprintf("%s\n%d\n%s\n", key[0], len(hashes), base64.StdEncoding.EncodeToString(root(hashes)))
	signature, ok := strings.CutPrefix(ends.Checkpoint, text+"\n— "+key[0]+" ")
	decode := base64.StdEncoding.DecodeString
	if !ok || !ed25519.Verify(must(decode(key[2]))[1:], []byte(text), must(decode(signature))[4:]) {
		t.Errorf("the checkpoint %q does not sign %q", ends.Checkpoint, text)
	}
}

func TestRedactedBodyNeverLeaves(t *testing.T) {
	lost := sample()
	lost.records[2].Redacted = ledger.Part{}
	for _, b := range []*book{sample(), lost} {
		if export := b.export(); strings.Contains(export, "4242") {
			t.Errorf("the export holds the card:\n%s", export)
		}
	}
	if f := failure(t, lost.export(), ledger.VerifyOptions{}); f.Index != 2 {
		t.Errorf("got %v", f)
	}
}

func TestExportStopsAtAnError(t *testing.T) {
	b, broken := sample(), errors.New("broken")
	var out bytes.Buffer
	err := ledger.Export(&out, ledger.Head{Keys: b.keys}, func(yield func(ledger.Record, error) bool) { yield(ledger.Record{}, broken) }, ending(b.checkpoint(0)))
	if !errors.Is(err, broken) || strings.Contains(out.String(), "checkpoint") {
		t.Errorf("a failed read: got %v and %q", err, &out)
	}

	r, w := io.Pipe()
	r.CloseWithError(broken)
	if err := ledger.Export(w, ledger.Head{Keys: b.keys}, b.all(), ending(b.checkpoint(5))); !errors.Is(err, broken) {
		t.Errorf("a failed write: got %v", err)
	}

	b.records[1].Body.JSON = []byte("{\n}")
	if err := ledger.Export(io.Discard, ledger.Head{Keys: b.keys}, b.all(), ending(b.checkpoint(5))); err == nil || !strings.Contains(err.Error(), "record 1") {
		t.Errorf("a line break: got %v", err)
	}
}

func typical(records int) *book {
	b := newBook("a")
	body := `{"args":{` + strings.Repeat(`"order_id":"A2-0001","amount":640.25,`, 19) + `"note":"x"}}`
	for i := 1; i < records; i++ {
		b.add(ledger.Leaf{
			Kind: ledger.KindDecision, ID: fmt.Sprintf("dec_%026d", i), Agent: "support", Action: "refund",
			Policy: "sha256:" + strings.Repeat("0", 64), Verdict: "act", Status: "permitted",
		}, body, "")
	}
	return b
}

func BenchmarkExport(b *testing.B) {
	book := typical(10_000)
	checkpoint := book.checkpoint(len(book.records))
	b.SetBytes(int64(len(book.export())))
	for b.Loop() {
		if err := ledger.Export(io.Discard, ledger.Head{Keys: book.keys}, book.all(), ending(checkpoint)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(book.records))/b.Elapsed().Seconds(), "records/s")
}

func BenchmarkVerify(b *testing.B) {
	book := typical(10_000)
	export := book.export()
	b.SetBytes(int64(len(export)))
	for b.Loop() {
		must(verify(export, ledger.VerifyOptions{}))
	}
	b.ReportMetric(float64(b.N*len(book.records))/b.Elapsed().Seconds(), "records/s")
}
