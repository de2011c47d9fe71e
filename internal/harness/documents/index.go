// Package documents cuts files into chunks, and searches them by keyword. The
// ranking is the BM25 of SQLite's FTS5, which the binary already holds.
package documents

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // The driver.
)

// maxTerms bounds the work of one query.
const maxTerms = 64

// Options say how to build an index.
type Options struct {
	// Plain makes the baseline that search is scored against: chunks of a fixed size,
	// ranked on their words alone, with no headings, stems or identifiers.
	Plain bool
}

// Hit is a chunk that matches.
type Hit struct {
	// File is the path from the body's folder, with forward slashes.
	File string `json:"file"`
	// Line is where the chunk starts, from 1.
	Line int `json:"line"`
	// Heading is the trail of headings above it.
	Heading string  `json:"heading,omitempty"`
	Text    string  `json:"text"`
	Score   float64 `json:"-"`
}

// Index is a body of documents, held in memory. It is safe for concurrent use.
type Index struct {
	// Files counts the files that were read.
	Files int
	// Skipped says of each file that was left out why.
	Skipped []string

	db     *sql.DB
	plain  bool
	chunks []Hit
}

// Open indexes a file, or the text files under a folder.
func Open(path string, o Options) (*Index, error) {
	x := &Index{plain: o.Plain}
	if err := x.read(path); err != nil {
		return nil, err
	}
	if len(x.chunks) == 0 {
		return nil, fmt.Errorf("%s holds no text to search; convert its files to Markdown, CSV or plain text%s", path, x.firstSkipped())
	}
	return x.open()
}

// Of indexes chunks as they are.
func Of(chunks []Hit) (*Index, error) { return (&Index{chunks: chunks}).open() }

func (x *Index) open() (_ *Index, err error) {
	if x.db, err = sql.Open("sqlite", ":memory:"); err != nil {
		return nil, fmt.Errorf("building an index: %w", err)
	}
	x.db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	if err := x.build(); err != nil {
		return nil, errors.Join(fmt.Errorf("building an index: %w", err), x.Close())
	}
	return x, nil
}

func (x *Index) firstSkipped() string {
	if len(x.Skipped) == 0 {
		return ""
	}
	return " (" + x.Skipped[0] + ")"
}

func (x *Index) build() error {
	tokenizer := "porter unicode61 remove_diacritics 2"
	if x.plain {
		tokenizer = "unicode61"
	}
	tx, err := x.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It fails only after the commit.
	if _, err := tx.Exec("CREATE VIRTUAL TABLE chunks USING fts5(text, context, ids, content='', tokenize='" + tokenizer + "')"); err != nil {
		return err
	}
	for i, c := range x.chunks {
		text, context, ids := c.Text, "", ""
		if !x.plain {
			text, context = spaced(text), spaced(c.File+" "+c.Heading)
			ids = strings.Join(identifiers(c.File+" "+c.Heading+" "+c.Text, true), " ")
		}
		if _, err := tx.Exec("INSERT INTO chunks(rowid, text, context, ids) VALUES (?, ?, ?, ?)", i, text, context, ids); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Close frees the index.
func (x *Index) Close() error { return x.db.Close() }

// Search returns the best k chunks. Those that hold an identifier of the query,
// such as SP-1042, come before all others. No character of a query is syntax.
func (x *Index) Search(query string, k int) ([]Hit, error) {
	if x.plain {
		return x.match(anyOf(words(query)), k, nil)
	}
	expression := anyOf(words(spaced(query)))
	if ids := anyOf(identifiers(query, false)); ids != "" {
		hits, exact, err := x.rank("ids: ("+ids+") AND ("+ids+" OR "+expression+")", k)
		if err != nil || len(hits) == k {
			return hits, err
		}
		rest, err := x.match(expression, k-len(hits), exact)
		return append(hits, rest...), err
	}
	return x.match(expression, k, nil)
}

// match ranks the chunks that are not among those already found.
func (x *Index) match(expression string, k int, found []int) ([]Hit, error) {
	hits, rows, err := x.rank(expression, k+len(found))
	var fresh []Hit
	for i, hit := range hits {
		if len(fresh) < k && !slices.Contains(found, rows[i]) {
			fresh = append(fresh, hit)
		}
	}
	return fresh, err
}

func (x *Index) rank(expression string, k int) (hits []Hit, found []int, err error) {
	if expression == "" || k <= 0 {
		return nil, nil, nil
	}
	rows, err := x.db.Query("SELECT rowid, bm25(chunks, 1, 2, 3) AS score FROM chunks WHERE chunks MATCH ? ORDER BY score, rowid LIMIT ?", expression, k)
	if err != nil {
		return nil, nil, fmt.Errorf("searching: %w", err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var row int
		var score float64
		if err := rows.Scan(&row, &score); err != nil {
			return nil, nil, fmt.Errorf("searching: %w", err)
		}
		hit := x.chunks[row]
		hit.Score = -score
		hits, found = append(hits, hit), append(found, row)
	}
	return hits, found, rows.Err()
}

func anyOf(terms []string) string {
	var quoted []string
	for _, term := range terms {
		if term = `"` + term + `"`; len(quoted) < maxTerms && !slices.Contains(quoted, term) {
			quoted = append(quoted, term)
		}
	}
	return strings.Join(quoted, " OR ")
}
