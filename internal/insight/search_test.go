package insight_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func ids(f insight.Found) (all []string) {
	for _, d := range f.Items {
		all = append(all, d.ID)
	}
	return all
}

func TestSearch(t *testing.T) {
	w := start(t)
	zoe := w.pay("Zoë", 5)
	execution := runtimetest.Decode[view.Execution](w.clerk.Redeem(zoe))
	large := w.clerk.Propose("pay", `{"to": "kim", "amount": 640, "lines": [{"memo": "caf\u00e9 <b>"}]}`)
	other := w.Agent("other").Propose("note", `{"text": "call Zoë"}`)
	boss := call.Caller{Role: call.RolePerson, Name: "boss@example.com"}
	for _, c := range []struct {
		who   call.Caller
		query insight.Query
		want  []string
	}{
		{auditor, insight.Query{Text: " ZOË "}, []string{other.ID, zoe.ID}},
		{auditor, insight.Query{Text: "café <b"}, []string{large.ID}},
		{auditor, insight.Query{Text: "640"}, []string{large.ID}},
		{auditor, insight.Query{Text: "%"}, nil},
		{auditor, insight.Query{Text: large.ID}, []string{large.ID}},
		{auditor, insight.Query{Text: execution.ID}, []string{zoe.ID}},
		{auditor, insight.Query{Text: other.Context.Run}, []string{other.ID}},
		{auditor, insight.Query{Text: "zoë", Filter: lifecycle.Filter{Agent: "clerk"}}, []string{zoe.ID}},
		{owner, insight.Query{Text: "zoë"}, []string{zoe.ID}},
		{owner, insight.Query{Text: other.ID}, nil},
		{boss, insight.Query{}, []string{large.ID}},
	} {
		if found := must(w.in().Search(t.Context(), c.who, c.query)); !slices.Equal(ids(found), c.want) || found.Next != "" {
			t.Errorf("%s, %+v: got %v and next %q, want %v", c.who.Name, c.query, ids(found), found.Next, c.want)
		}
	}
	q := insight.Query{Text: "zoë"}
	q.Limit = 1
	q.Cursor = must(w.in().Search(t.Context(), auditor, q)).Next
	if got := ids(must(w.in().Search(t.Context(), auditor, q))); !slices.Equal(got, []string{zoe.ID}) {
		t.Errorf("the second page is %v", got)
	}
}

func TestALongSearchStopsAndGoesOn(t *testing.T) {
	w := start(t)
	needle := w.pay("needle", 1)
	rt := w.Server().Runtime()
	clerk := must(rt.Authenticate(t.Context(), w.clerk.Token))
	var filling sync.WaitGroup
	for range 64 {
		filling.Go(func() {
			for range 82 {
				must(rt.Propose(t.Context(), clerk, lifecycle.Signal{Action: "wipe"}))
			}
		})
	}
	filling.Wait()
	q := insight.Query{Text: "needle"}
	first := must(w.in().Search(t.Context(), auditor, q))
	if len(first.Items) > 0 || first.Reached.IsZero() {
		t.Fatalf("the first search went all the way: %+v", first)
	}
	q.Cursor = first.Next
	if rest := must(w.in().Search(t.Context(), auditor, q)); !slices.Equal(ids(rest), []string{needle.ID}) || rest.Next != "" {
		t.Errorf("going on found %v, next %q", ids(rest), rest.Next)
	}
	if rows := export(t, w, owner); len(rows) != 64*82+1 {
		t.Errorf("the export has %d rows, want %d", len(rows), 64*82+1)
	}
}

// export returns the rows by their columns' names, oldest first.
func export(t *testing.T, w world, who call.Caller) (rows []map[string]string) {
	t.Helper()
	var out strings.Builder
	if err := w.in().CSV(t.Context(), who, insight.Query{}, &out); err != nil {
		t.Fatal(err)
	}
	all := must(csv.NewReader(strings.NewReader(strings.TrimPrefix(out.String(), "\ufeff"))).ReadAll())
	for _, cells := range slices.Backward(all[1:]) {
		row := map[string]string{}
		for i, name := range all[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	w := start(t)
	targets := [][2]string{
		{"=1+1", "'=1+1"}, {"+1", "'+1"}, {"-1", "'-1"}, {"@SUM(A1)", "'@SUM(A1)"}, {"\tx", "'\tx"}, {"\rx", "[U+000D]x"},
		{"  =1", "'  =1"}, {"\u3000＝1", "'\u3000＝1"}, {"＋1", "'＋1"}, {"－1", "'－1"}, {"＠a", "'＠a"}, {"\u200b=1", "[U+200B]=1"}, {"a\u202eb", "a[U+202E]b"},
		{"a;=1", "a;'=1"}, {"a\n=1", "a\n'=1"}, {`a;"=1`, `a;'"=1`}, {"a-b, c=d@e", "a-b, c=d@e"},
	}
	for _, c := range targets {
		w.clerk.Propose("pay", `{"amount": 1, "to": `+string(call.Canonical(c[0]))+`}`)
	}
	rows := export(t, w, auditor)
	for i, c := range targets {
		if got := rows[i]["target"]; got != c[1] {
			t.Errorf("%q is exported as %q, want %q", c[0], got, c[1])
		}
	}
}

func TestCSVHonoursRedact(t *testing.T) {
	w := start(t)
	w.clerk.Propose("charge", `{"card": "4111111111111111", "memo": "card 4111111111111111"}`)
	row := export(t, w, auditor)[0]
	for name, want := range map[string]string{
		"title": "Charge [hidden]", "target": "[hidden]", "arguments": `{"card":"[hidden]","memo":"card [hidden]"}`, "status": "permitted", "outcome": "",
	} {
		if row[name] != want {
			t.Errorf("%s is %q, want %q", name, row[name], want)
		}
	}
}

func TestCSVHidesARedactedFieldThatCameInAFact(t *testing.T) {
	w := start(t)
	w.SetPolicy(strings.Replace(payments, `"Charge {{ args.card }}", target: args.card`, `"Charge {{ facts.payer.card }}", facts: {payer: {from: app}}`, 1))
	runtimetest.Post[view.Decision](w.Client(call.RoleApp, "shop"), "/v1/signals",
		`{"agent": "clerk", "action": "charge", "facts": {"payer": {"card": "4111111111111111"}}}`)
	if title := export(t, w, auditor)[0]["title"]; title != "Charge [hidden]" {
		t.Errorf("the title is %q", title)
	}
}
