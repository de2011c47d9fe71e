package policy

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/document"
)

func TestP1MisspeltColumn(t *testing.T) {
	const suppliers = "iban,cap\nDE11,5\n"
	for _, c := range []struct {
		csv, when string
		loads     bool
		says      string
	}{
		{suppliers, `data.t.exists(r, r.capp > 1)`, false, `policy.yaml:7:28: rule "a": data.t has no column "capp"; did you mean "cap"?`},
		{suppliers, `data.t.filter(r, r.cap > 1).all(s, s["IBAN"] == "")`, false, `did you mean "iban"?`},
		{suppliers, `data.t[0].capp > 1`, false, `no column "capp"`},
		{suppliers, `data.t.exists(i, r, r.capp > i)`, false, `no column "capp"`},
		{suppliers, `data.t.exists(r, has(r.note) && r.capp > 1)`, false, `no column "capp"`},
		{suppliers, `data.t.exists(r, has(r.note) && r.note == "")`, true, ""},
		{suppliers, `data.t.exists(r, "note" in r && r.note == "")`, true, ""},
		{suppliers, `data.t.exists(r, r.?note.orValue("") == r.iban)`, true, ""},
		{suppliers, `data.t.exists(r, args.lines.exists(r, r.price > 1))`, true, ""},
		{suppliers, `data.inline.rows.exists(r, r.a == 1 || r.b.c == 1)`, true, ""},
		{suppliers, `data.inline.rows.exists(r, r.other == 1)`, false, `data.inline.rows has no column "other"; use a or b`},
		{suppliers, `data.inline.exists(k, v, v.size() > 0 && v[0].a == 1)`, true, ""},
		{"DE11\n", `data.t.exists(r, r.iban == args.iban)`, false, "its header is taken from t.csv:1, which names DE11"},
		{"DE11\nDE12\n", `data.t.exists(r, r.iban == args.iban)`, false, "its header is taken from t.csv:1, which names DE11"},
		{"DE11\n", `args.iban in data.t`, false, "no value equals a whole row"},
		{"iban\n", `data.t.exists(r, r.iban == args.iban)`, true, "t.csv:1: the table has no rows"},
		{"Sperrliste\niban\nDE11\n", `data.t.exists(r, r.iban == args.iban)`, true, ""},
		{"Sperrliste\nkonto_nr\nDE11\n", `data.t.exists(r, r.konto_nr == args.iban)`, false, "which names Sperrliste"},
	} {
		p, err := Compile(Source{Data: map[string]string{"t.csv": c.csv}, Documents: map[string]string{"policy.yaml": `actions: {get: {effect: read}}
agents: {bot: {boundary: {action: read}}}
data: {t: {file: t.csv}, inline: {rows: [{a: 1}, {b: {c: 1}}]}}
rules:
  - id: a
    then: stop
    when: ` + c.when}})
		said := err
		if err == nil {
			said = document.Problems(p.Warnings)
		}
		if got := said.Error(); (err == nil) != c.loads || !strings.Contains(got, c.says) || c.says == "" && got != "" {
			t.Errorf("%s over %q: got %q, want %q and loads to be %v", c.when, c.csv, got, c.says, c.loads)
		}
	}
}
