package rest

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// maxName leaves room for a prefix in the 256 bytes that an action's name may have.
const maxName = 128

var (
	awkward     = regexp.MustCompile(`[^\pL\pN_./:-]+`)
	punctuation = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// name gives each operation a name of its own. One that several share goes to none
// of them, so that a policy written for one never covers another.
func name(ops []*Operation) {
	spelt := func(op *Operation) string {
		return strings.Trim(punctuation.ReplaceAllString(strings.ToLower(op.Method)+"/"+op.Path, "_"), "_")
	}
	for _, op := range ops {
		if op.Name = awkward.ReplaceAllString(strings.TrimSpace(op.Name), "_"); op.Name == "" {
			op.Name = spelt(op)
		}
	}
	count := func() map[string]int {
		uses := map[string]int{}
		for _, op := range ops {
			uses[op.Name]++
		}
		return uses
	}
	uses := count()
	for _, op := range ops {
		if uses[op.Name] > 1 && op.Name != spelt(op) {
			op.Name += "_" + spelt(op)
		}
	}
	uses = count()
	for _, op := range ops {
		if uses[op.Name] > 1 || len(op.Name) > maxName {
			sum := sha256.Sum256([]byte(op.Method + " " + op.Path))
			op.Name = fmt.Sprintf("%s_%x", strings.ToValidUTF8(op.Name[:min(len(op.Name), maxName-13)], ""), sum[:6])
		}
	}
}
