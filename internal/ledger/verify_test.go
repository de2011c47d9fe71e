package ledger_test

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

func TestReport(t *testing.T) {
	b := sample()
	got, err := verify(b.export(), ledger.VerifyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := ledger.Report{
		Origin: "runtimeos/example", Anchors: ledger.Anchors{Key: b.keys.Ledger}, Size: 5,
		Root:  must(ledger.OpenCheckpoint(b.checkpoint(5), b.keys.Ledger)).Root,
		First: epoch, Last: epoch.Add(2 * time.Second),
		Kinds:    map[ledger.Kind]int64{"keys": 1, "decision": 3, "recheck": 1},
		Verdicts: map[string]int64{"act": 1, "ask": 1, "stop": 1},
		Redacted: 1,
	}
	if diff := cmp.Diff(want, got); diff != "" || got.Anchored() {
		t.Errorf("anchored %v, (-want +got):\n%s", got.Anchored(), diff)
	}
}

func TestAnchors(t *testing.T) {
	b := sample()
	if r, err := verify(b.export(), ledger.VerifyOptions{Key: b.keys.Ledger}); err != nil || !r.KeyChecked || !r.Anchored() {
		t.Errorf("with its key: got %+v, %v", r, err)
	}
	for size := range len(b.records) + 1 {
		r, err := verify(b.export(), ledger.VerifyOptions{Checkpoint: b.checkpoint(size)})
		if err != nil || r.Extends.Size != int64(size) || !r.Anchored() {
			t.Errorf("with the checkpoint of %d records: got %+v, %v", size, r, err)
		}
	}
	lastLine := []byte(b.lines()[6])
	if r, err := verify(b.export(), ledger.VerifyOptions{Checkpoint: lastLine}); err != nil || r.Extends.Size != 5 {
		t.Errorf("with an export's last line: got %+v, %v", r, err)
	}
}

func TestL2CutExportFailsAgainstAKeptCheckpoint(t *testing.T) {
	b := sample()
	kept := b.checkpoint(5)
	b.records = b.records[:3]
	if _, err := verify(b.export(), ledger.VerifyOptions{Key: b.keys.Ledger}); err != nil {
		t.Fatalf("the key alone cannot show a cut, but got %v", err)
	}
	if f := failure(t, b.export(), ledger.VerifyOptions{Checkpoint: kept}); f.Index != 3 || !strings.Contains(f.Reason, "cut") {
		t.Errorf("got %v", f)
	}
}

func TestForkFailsAgainstAKeptCheckpoint(t *testing.T) {
	fork := sample().rewrite(2, `"ask"`, `"act"`).export()
	if _, err := verify(fork, ledger.VerifyOptions{Checkpoint: sample().checkpoint(2)}); err != nil {
		t.Errorf("a checkpoint from before the fork: %v", err)
	}
	for size := 3; size <= 5; size++ {
		if f := failure(t, fork, ledger.VerifyOptions{Checkpoint: sample().checkpoint(size)}); !strings.Contains(f.Reason, "rewritten") {
			t.Errorf("got %v", f)
		}
	}
}

func TestAnotherKeyWithTheSameOriginFails(t *testing.T) {
	ours, theirs := sample(), newBook("b").export()
	failure(t, theirs, ledger.VerifyOptions{Key: ours.keys.Ledger})
	failure(t, theirs, ledger.VerifyOptions{Checkpoint: ours.checkpoint(0)})
}

func TestFilesSavedAgain(t *testing.T) {
	b := sample()
	for name, save := range map[string]func(string) string{
		"CRLF":             crlf,
		"CRLF twice":       func(s string) string { return crlf(crlf(s)) },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"UTF-16LE":         func(s string) string { return toUTF16(crlf(s), binary.LittleEndian) },
		"UTF-16BE":         func(s string) string { return toUTF16(s, binary.BigEndian) },
		"no final newline": strings.TrimSpace,
		"empty lines":      func(s string) string { return "\n" + s + "\n\n" },
		"indented":         func(s string) string { return "  " + strings.ReplaceAll(s, "\n", " \n  ") },
		"code page 437":    func(s string) string { return strings.ReplaceAll(s, "—", "ΓÇö") },
	} {
		o := ledger.VerifyOptions{Key: save(b.keys.Ledger + "\n"), Checkpoint: []byte(save(string(b.checkpoint(3))))}
		if r, err := verify(save(b.export()), o); err != nil || r.Size != 5 {
			t.Errorf("%s: got %d records, %v", name, r.Size, err)
		}
	}
	garbled := toUTF16(replace(b.export(), "é", "├⌐"), binary.LittleEndian)
	if f := failure(t, garbled, ledger.VerifyOptions{}); !strings.Contains(f.Reason, "--out") {
		t.Errorf("garbled by a shell: got %v", f)
	}
}

func TestBodiesAreTakenAsTheyWereRecorded(t *testing.T) {
	b := sample()
	bodies := []string{
		`null`, `1e400`, `{"a":1,"a":2}`, "\"\xff\"", `"\ud800 \u0000"`, "\"\u2028\ufeff\"", `{"checkpoint":"x","chain":1}`,
		strings.Repeat("[", 600) + strings.Repeat("]", 600), `"` + strings.Repeat("x", 3<<20) + `"`, `{}`,
	}
	for _, body := range bodies {
		b.add(ledger.Leaf{Kind: ledger.KindOutcome, Terms: []byte(`{"redacted":true}`)}, body, "")
	}
	if r, err := verify("\ufeff"+b.export(), ledger.VerifyOptions{}); err != nil || r.Kinds[ledger.KindOutcome] != int64(len(bodies)) {
		t.Errorf("got %v, %v", r.Kinds, err)
	}
}

func TestWhatCannotBeCheckedIsNotAFailure(t *testing.T) {
	good := sample().export()
	private := must(ledger.GenerateKey())
	for name, c := range map[string]struct {
		export  string
		options ledger.VerifyOptions
		want    string
	}{
		"empty":            {want: "empty"},
		"YAML":             {export: "listen: x\nstore: y\n", want: "not a ledger export"},
		"other JSON":       {export: `{"id":1}`, want: "not a ledger export"},
		"no line break":    {export: strings.Repeat("\x00", 2<<20), want: "not a ledger export"},
		"reformatted":      {export: "{\n  \"format\": \"runtimeos-ledger\"", want: "reformatted"},
		"gzip":             {export: "\x1f\x8b\x08", want: "compressed"},
		"newer export":     {export: replace(good, `"version":1`, `"version":2,"more":1`), want: "upgrade"},
		"newer record":     {export: sample().rewrite(4, `"v":1`, `"v":2`).export(), want: "record 4 has format 2"},
		"bad key":          {good, ledger.VerifyOptions{Key: "ledger.pub"}, "not a ledger's public key"},
		"blank key":        {good, ledger.VerifyOptions{Key: "\n"}, "not a ledger's public key"},
		"private key":      {good, ledger.VerifyOptions{Key: private}, "private key"},
		"empty checkpoint": {good, ledger.VerifyOptions{Checkpoint: []byte{}}, "not a signed checkpoint"},
		"bad checkpoint":   {good, ledger.VerifyOptions{Checkpoint: []byte("404\n\nnot found\n")}, "not a signed checkpoint"},
	} {
		_, err := verify(c.export, c.options)
		if _, failed := errors.AsType[*ledger.Failure](err); err == nil || failed || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), private) {
			t.Errorf("%s: got %#v, want a plain error with %q", name, err, c.want)
		}
	}
	broken := errors.New("broken")
	for _, n := range []int{0, 10, len(good) / 2, len(good)} {
		if _, err := ledger.Verify(io.MultiReader(strings.NewReader(good[:n]), iotest.ErrReader(broken)), ledger.VerifyOptions{}); !errors.Is(err, broken) {
			t.Errorf("a read error after %d bytes: got %v", n, err)
		}
	}
}

func TestProgress(t *testing.T) {
	var seen []int64
	must(verify(typical(9000).export(), ledger.VerifyOptions{Progress: func(n int64) { seen = append(seen, n) }}))
	if want := []int64{4096, 8192}; !slices.Equal(seen, want) {
		t.Errorf("got %v, want %v", seen, want)
	}
}

// Whatever verifies under a ledger's key holds that ledger's leaves and bodies.
func FuzzVerify(f *testing.F) {
	b := sample()
	want := must(verify(b.export(), ledger.VerifyOptions{Key: b.keys.Ledger}))
	f.Add(b.export(), b.checkpoint(3))
	f.Add(toUTF16(b.export(), binary.LittleEndian), []byte(b.lines()[6]))
	f.Fuzz(func(t *testing.T, export string, kept []byte) {
		if _, err := verify(export, ledger.VerifyOptions{Checkpoint: kept}); err != nil && strings.ContainsAny(err.Error(), "\x1b\r\n\u009b") {
			t.Errorf("the error is not safe to print: %q", err)
		}
		got, err := verify(export, ledger.VerifyOptions{Key: b.keys.Ledger})
		if err != nil {
			return
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("another ledger verified:\n%s", diff)
		}
		holds := func(data []byte) bool {
			return strings.Contains(export, string(data)) ||
				strings.Contains(export, toUTF16(string(data), binary.LittleEndian)[2:]) ||
				strings.Contains(export, toUTF16(string(data), binary.BigEndian)[2:])
		}
		for _, r := range b.records {
			if r.Redacted.JSON != nil {
				r.Body = r.Redacted
			}
			if !holds(r.Leaf) || !holds(r.Body.JSON) {
				t.Errorf("verified without record %d", r.Index)
			}
		}
	})
}
