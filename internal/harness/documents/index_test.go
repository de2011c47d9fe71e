package documents

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func open(t *testing.T, path string) *Index {
	t.Helper()
	x, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = x.Close() })
	return x
}

func TestTheBestChunkComesFirst(t *testing.T) {
	sheet := "span;species\r\n"
	for i := range 400 {
		sheet += fmt.Sprintf("SP-%d;pine\r\n", 2000+i)
	}
	x := open(t, folder(t, map[string]string{
		"exact.md": "# Spans\n\n## North\n\nSP-1042 crosses a river.",
		"near.md":  strings.Repeat("SP-10-42 and SP-10420 have a clearance of 1042 mm. ", 9),
		"stem.txt": "The café's poplars grow fast.", "ja.md": "送電線の近くの樹木", "spans.csv": sheet,
	}))
	for query, want := range map[string]string{
		"clearance of SP-1042": "exact.md Spans > North", "sp_1042": "exact.md", "SP1042": "exact.md", "SP‑1042": "exact.md", "SP-10-42": "near.md",
		"growing poplar": "stem.txt", "CAFE": "stem.txt", "樹木": "ja.md", "SP-2399": "spans.csv  span;species\n",
		`river" OR text:* NEAR(`: "exact.md",
	} {
		hits, err := x.Search(query, 3)
		if err != nil || len(hits) == 0 || !strings.HasPrefix(hits[0].File+" "+hits[0].Heading+" "+hits[0].Text, want) {
			t.Errorf("%s gave %.80v, %v; want %q", query, hits, err, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if _, err := x.Search(rapid.String().Draw(t, "query"), 3); err != nil {
			t.Fatal(err)
		}
	})
}

func TestWhatIsNotTextOrNotInTheFolderIsLeftOut(t *testing.T) {
	dir := folder(t, map[string]string{"a.md": "Oaks.", ".env": "secret", "scan.pdf": "%PDF secret"})
	if err := os.Symlink(filepath.Join(folder(t, map[string]string{"b.md": "secret"}), "b.md"), filepath.Join(dir, "link.md")); err != nil {
		t.Skip(err)
	}
	x := open(t, dir)
	if hits, err := x.Search("secret", 3); err != nil || len(hits) > 0 || x.Files != 1 || len(x.Skipped) != 2 {
		t.Errorf("found %v, %v, in %d files, and skipped %q", hits, err, x.Files, x.Skipped)
	}
	if _, err := Open(filepath.Join(dir, "scan.pdf"), Options{}); err == nil || !strings.Contains(err.Error(), "convert its files") {
		t.Errorf("a PDF alone gave %v", err)
	}
}

func TestChunksAreBoundedAndLoseNoText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\n\n", "\n# Title ", "\n```", "word ", strings.Repeat("é", 700), strings.Repeat("a b ", 200)})
	solid := func(text string) string { return strings.Join(strings.Fields(text), "") }
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		for _, chunks := range [][]Hit{structured("a.md", text), fixed("a.md", text)} {
			all := ""
			for _, c := range chunks {
				if all += c.Text; len(c.Text) > chunkSize || !utf8.ValidString(c.Text) {
					t.Fatalf("a chunk of %d bytes: %q", len(c.Text), c.Text)
				}
			}
			if solid(all) != solid(text) {
				t.Fatalf("the chunks hold %q", all)
			}
		}
	})
}
