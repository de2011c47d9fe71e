package store

import (
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// The store's SQL is written for SQLite. This file is all that changes for PostgreSQL.

// postgresSchema rewrites a migration. Keys must sort by their bytes, as they do in Go.
var postgresSchema = strings.NewReplacer(" TEXT", ` TEXT COLLATE "C"`, " BLOB", " BYTEA", " INTEGER", " BIGINT", " WITHOUT ROWID", "")

// postgresSettings follow every migration. Statistics would keep samples of bodies that are later erased.
const postgresSettings = "ALTER TABLE records ALTER body SET STATISTICS 0, ALTER redacted SET STATISTICS 0," +
	" ALTER salt SET STATISTICS 0, ALTER redacted_salt SET STATISTICS 0; ALTER TABLE vault ALTER state SET STATISTICS 0"

var (
	indexHint = lazy.Regexp(` INDEXED BY \w+`)
	instr     = lazy.Regexp(`\binstr\((\w+), (\$\d+)\)`)
	rewritten sync.Map
)

func postgresQuery(query string) string {
	if known, ok := rewritten.Load(query); ok {
		return known.(string)
	}
	result := instr().ReplaceAllString(indexHint().ReplaceAllString(query, ""), "position($2 in $1)")
	rewritten.Store(query, result)
	return result
}

// escape comes before the two hex digits of a byte that PostgreSQL's
// text cannot hold. So an id with a NUL in it finds nothing, and fails no batch.
const escape = "\x01"

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, escape) {
		return text
	}
	const digits = "0123456789abcdef"
	var out []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 || text[:size] == escape {
			out, size = append(append(out, escape...), digits[text[0]>>4], digits[text[0]&15]), 1
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}

func unescapeText(text string) string {
	first, rest, found := strings.Cut(text, escape)
	if !found {
		return text
	}
	out := []byte(first)
	for part := range strings.SplitSeq(rest, escape) {
		if b, err := strconv.ParseUint(part[:min(2, len(part))], 16, 8); err == nil {
			out, part = append(out, byte(b)), part[min(2, len(part)):]
		}
		out = append(out, part...)
	}
	return string(out)
}
