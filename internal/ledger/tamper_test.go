package ledger_test

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

func TestEveryChangedByteFailsAndNamesItsRecord(t *testing.T) {
	b := sample()
	lines := b.lines()
	for n, line := range lines {
		before, after := strings.Join(lines[:n], ""), strings.Join(lines[n+1:], "")
		for at := range len(line) - 1 {
			for _, changed := range []string{string([]byte{line[at] ^ 1}), ""} {
				export := before + line[:at] + changed + line[at+1:] + after
				if n == 0 || n == len(lines)-1 {
					failure(t, export, ledger.VerifyOptions{})
					continue
				}
				f := failure(t, export, ledger.VerifyOptions{})
				if f.Index != int64(n-1) || f.Line != int64(n+1) {
					t.Fatalf("byte %d of record %d: got %v", at, n-1, f)
				}
				leaf := must(ledger.ParseLeaf(b.records[n-1].Leaf))
				if namesIntact := at > 100; namesIntact && (f.Kind != leaf.Kind || f.ID != leaf.ID) {
					t.Fatalf("byte %d of record %d: got %v, want %s %s", at, n-1, f, leaf.Kind, leaf.ID)
				}
			}
		}
	}
}

func TestEveryMovedRecordIsNamed(t *testing.T) {
	lines := sample().lines()
	check := func(what string, changed []string, index, line int) {
		t.Helper()
		if f := failure(t, strings.Join(changed, ""), ledger.VerifyOptions{}); f.Index != int64(index) || f.Line != int64(line) {
			t.Errorf("%s record %d: got %v, want line %d", what, index, f, line)
		}
	}
	for index := range len(lines) - 2 {
		n := index + 1
		check("dropped", slices.Delete(slices.Clone(lines), n, n+1), index, n+1)
		for later := n + 1; later < len(lines); later++ {
			check("repeated", slices.Insert(slices.Clone(lines), later, lines[n]), index, later+1)
			swapped := slices.Clone(lines)
			swapped[n], swapped[later] = swapped[later], swapped[n]
			check("swapped", swapped, index, n+1)
		}
	}
}

func TestEveryCutFails(t *testing.T) {
	export := sample().export()
	for n := strings.Index(export, "\n"); n < len(export)-1; n++ {
		failure(t, export[:n], ledger.VerifyOptions{})
	}
}

func TestFailures(t *testing.T) {
	b := sample()
	good, lines := b.export(), b.lines()
	without := func(n int) string { return strings.Join(slices.Delete(slices.Clone(lines), n, n+1), "") }
	lastBody := regexp.MustCompile(`"salt":"[^"]*","body":\{"to":"x"\},`).FindString(good)

	// The same bytes are hashed if a number's first digit moves to the salt.
	number := sample()
	number.add(ledger.Leaf{Kind: ledger.KindOutcome}, "640", "")
	salt := string(number.records[5].Body.Salt)
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	shifted := replace(number.export(), encode(salt)+`","body":640`, encode(salt+"6")+`","body":40`)

	for name, c := range map[string]struct{ export, want string }{
		"leaf":             {replace(good, `"ask"`, `"act"`), "line 4: record 2 (decision dec_2): its leaf was changed"},
		"space in a leaf":  {replace(good, `"ask"`, ` "ask"`), "line 4: record 2 (decision dec_2): its leaf was changed"},
		"body":             {replace(good, `40.10`, `40.1`), "line 3: record 1 (decision dec_1): its body or its salt was changed"},
		"reformatted":      {strings.ReplaceAll(good, `":`, `": `), "record 0 (keys): its leaf was changed: it does not match the chain hash; the line was reformatted"},
		"body removed":     {replace(good, lastBody, ""), "line 6: record 4 (decision dec_3): its body was removed"},
		"body added":       {replace(good, `{"index":3,`, `{"index":3,`+lastBody), "record 3 (recheck dec_2): a body or a salt was added"},
		"longer salt":      {shifted, "record 5 (outcome): its salt was changed"},
		"unknown member":   {replace(good, `{"index":3,`, `{"index":3,"approved":true,`), `record 3 (recheck dec_2): its line is damaged: it has an unknown member "approved"`},
		"repeated member":  {replace(good, `{"index":4,`, `{"index":4,"b\u006fdy":{},`), `it has the member "body" twice`},
		"after a record":   {replace(good, "}\n{\"index\":4", "}{}\n{\"index\":4"), "record 3 (recheck dec_2): its line is damaged: more follows"},
		"dropped":          {without(2), "line 3: record 1: it is missing or was moved: in its place is record 2 (decision dec_2)"},
		"no header":        {without(0), "line 1: the header is missing"},
		"header member":    {replace(good, `"version":1`, `"version":1,"note":1`), "line 1: the header must have"},
		"header repeats":   {replace(good, `"version":1`, `"version":1,"version":1`), "line 1: the header is missing or damaged"},
		"permit key":       {replace(good, `"x":"1`, `"x":"2`), "record 0 (keys): its keys are not those of the header"},
		"no checkpoint":    {without(6), "ends after 5 records with no signed checkpoint"},
		"checkpoint twice": {good + lines[6], "line 8: more follows the checkpoint"},
		"trailing text":    {good + "\nx", "line 9: more follows the checkpoint"},
		"unsigned records": {b.exportWith(b.checkpoint(3)), "record 3: it is not signed"},
		"another signer":   {b.exportWith(newBook("b").checkpoint(1)), "checkpoint is not valid: it is signed by the key"},
		"chain rewritten":  {sample().rewrite(2, `"ask"`, `"act"`).exportWith(b.checkpoint(5)), "records were rewritten"},
		"no records":       {(&book{signer: b.signer, keys: b.keys}).export(), "record 0: it is missing"},
		"terminal escapes": {replace(good, "dec_3", "\x1b[2J"), `record 4 (decision "\x1b[2J")`},

		"signed, wrong index": {sample().rewrite(3, `"index":3`, `"index":9`).export(), "record 3 (recheck dec_2): its leaf gives it the index 9"},
		"signed, no index":    {sample().rewrite(0, `"index":0,`, ``).export(), "record 0 (keys): its leaf needs"},
		"signed, backdated":   {sample().rewrite(4, "09:00:02", "09:00:00").export(), "record 4 (decision dec_3): its time"},
		"signed, no keys":     {sample().rewrite(0, `"keys"`, `"halt"`).export(), "record 0 (halt): it is not a keys record"},
		"signed, ambiguous":   {sample().rewrite(1, `"act"`, `"act","verdict":"stop"`).export(), "record 1 (decision dec_1): its leaf has a member twice"},
	} {
		t.Run(name, func(t *testing.T) {
			if f := failure(t, c.export, ledger.VerifyOptions{}); !strings.Contains(f.Error(), c.want) {
				t.Errorf("got %q, want %q", f.Error(), c.want)
			}
		})
	}
}
