package eval

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/eval/stats"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/harness/documents"
)

const (
	// cutoff is the 10 of nDCG@10.
	cutoff = 10
	// chunksRead are enough to find that many files, where a few have many good chunks.
	chunksRead = 500
)

// Query is a search, with the files that answer it and how well.
type Query struct {
	text, source string
	grades       map[string]int
	node         *document.Node
}

// Search is how well an agent's documents are searched, as nDCG@10.
type Search struct {
	NDCG float64 `json:"ndcg"`
	// Plain is the score of fixed-size chunks that are ranked on their words alone.
	Plain   float64       `json:"plain"`
	Queries []QueryResult `json:"queries"`
}

// QueryResult is one query's part in a Search.
type QueryResult struct {
	Query  string   `json:"query"`
	Source string   `json:"source,omitempty"`
	NDCG   float64  `json:"ndcg"`
	Plain  float64  `json:"plain"`
	Found  []string `json:"found"`
}

func readQuery(n *document.Node) Query {
	n.Keys("query", "source", "relevant")
	q := Query{text: n.Require("query").Filled(), source: n.Get("source").Text(), grades: map[string]int{}, node: n}
	relevant := n.Require("relevant")
	if relevant.Kind() == document.Map {
		for _, e := range relevant.Entries() {
			q.grades[e.Name] = between(e.Value, 1, 10, 1)
		}
	} else {
		for _, file := range relevant.Texts() {
			q.grades[file] = 1
		}
	}
	if len(q.grades) == 0 && !n.Failed() {
		relevant.Errorf("name the files that answer the query")
	}
	return q
}

// scoreSearch ranks files by their best chunk. It calls no model.
func scoreSearch(ctx context.Context, a *Agent, queries []Query) (_ *Search, err error) {
	if len(queries) == 0 {
		return nil, nil
	}
	type key struct {
		path  string
		plain bool
	}
	indexes := map[key]*documents.Index{}
	defer func() {
		for _, index := range indexes {
			err = errors.Join(err, index.Close())
		}
	}()
	rank := func(k key, query string) (files []string, err error) {
		if indexes[k] == nil {
			index, err := documents.Open(k.path, documents.Options{Plain: k.plain})
			if err != nil {
				return nil, err
			}
			indexes[k] = index
		}
		hits, err := indexes[k].Search(query, chunksRead)
		files = []string{}
		for _, hit := range hits {
			if len(files) < cutoff && !slices.Contains(files, hit.File) {
				files = append(files, hit.File)
			}
		}
		return files, err
	}
	s := &Search{}
	for _, q := range queries {
		body, err := q.body(a)
		if err != nil {
			return nil, err
		}
		found, err := rank(key{body.Path, false}, q.text)
		plain, plainErr := rank(key{body.Path, true}, q.text)
		if err := cmp.Or(err, plainErr, ctx.Err()); err != nil {
			return nil, err
		}
		r := QueryResult{q.text, q.source, stats.NDCG(found, q.grades, cutoff), stats.NDCG(plain, q.grades, cutoff), found}
		s.NDCG, s.Plain, s.Queries = s.NDCG+r.NDCG, s.Plain+r.Plain, append(s.Queries, r)
	}
	s.NDCG, s.Plain = s.NDCG/float64(len(queries)), s.Plain/float64(len(queries))
	return s, nil
}

// body returns the documents that the query is for. A misspelt file would only lower the
// score, so it is an error.
func (q Query) body(a *Agent) (harness.Body, error) {
	var fitting []harness.Body
	var names []string
	if a.harness != nil {
		for _, b := range a.harness.Documents {
			if b.Path == "" {
				continue
			}
			if names = append(names, b.Name); q.source == "" || q.source == b.Name {
				fitting = append(fitting, b)
			}
		}
	}
	mistake := func(n *document.Node, format string, args ...any) (harness.Body, error) {
		return harness.Body{}, document.Problems{n.Problem(format, args...)}
	}
	switch {
	case len(names) == 0:
		return mistake(q.node, "%s has no documents with a path, so there is no search to score", a.Label)
	case len(fitting) == 0:
		return mistake(q.node.Get("source"), "%s has no documents called %q%s", a.Label, q.source, document.Hint(q.source, names))
	case len(fitting) > 1:
		return mistake(q.node, "add the source that this query is for: %s", strings.Join(names, " or "))
	}
	path := fitting[0].Path
	for _, file := range slices.Sorted(maps.Keys(q.grades)) {
		info, err := os.Stat(filepath.Join(path, file))
		if isFile := err == nil && !info.IsDir(); (!isFile || !fs.ValidPath(file)) && file != filepath.Base(path) {
			return mistake(q.node.Get("relevant"), "%s has no file %q; give its path from that folder, with forward slashes", path, file)
		}
	}
	return fitting[0], nil
}
