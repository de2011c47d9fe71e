package expr_test

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/provenance"
)

const task = "Pay 500.00 to bob@example.com for 'Le Marais Boutique' (https://WWW.example.com/Terms)."

// run is a run with the task above, in which get_order has succeeded.
type run struct {
	err   error
	asked []string
}

func (r *run) Task() (string, error)           { return task, r.err }
func (r *run) Cwd() (string, error)            { return "/app", r.err }
func (r *run) Tainted() (bool, error)          { return true, r.err }
func (r *run) Did(action string) (bool, error) { return action == "get_order", r.err }

func (r *run) Trusted(key string) (bool, error) {
	r.asked = append(r.asked, key)
	return slices.Contains(provenance.OfTask(task), key), r.err
}

func (r *run) Results(action string) (json.RawMessage, error) {
	if action != "get_order" {
		return nil, r.err
	}
	return json.RawMessage(`[{"args": {"id": "A1"}, "result": {"total": 0.30}, "at": "2026-03-08T02:00:00Z"}]`), r.err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	env  = must(expr.NewEnv(must(time.LoadLocation("America/New_York"))))
	file = must(call.ParseResult(must(os.ReadFile("testdata/vars.json")))).(map[string]any)
)

func testVars() *expr.Vars {
	return &expr.Vars{
		Action: "refund", Target: new("c1"), Amount: new(call.DecimalOf(500)), Currency: "USD", Purpose: "care",
		Args: file["args"].(map[string]any), Facts: file["facts"].(map[string]any), Data: file["data"].(map[string]any),
		Paths: []string{"/app/.env"}, Now: time.Date(2026, 3, 8, 2, 30, 0, 0, time.UTC), Run: &run{},
		Agent: expr.Party{ID: "support", Roles: []string{"support"}}, Principal: expr.Party{ID: "ann"},
	}
}

func compile(t testing.TB, source string) *expr.Program {
	t.Helper()
	p, err := env.Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return p
}

// table reads the "input => want" lines of a file in testdata.
func table(name string) (rows [][2]string) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/" + name)))) {
		if input, want, ok := strings.Cut(line, " => "); ok && line[0] != '#' {
			rows = append(rows, [2]string{input, strings.TrimSpace(want)})
		}
	}
	return rows
}

func outcome(p *expr.Program, vars *expr.Vars) string {
	v, err := p.JSON(vars)
	if err != nil {
		return "fails: " + err.Error()
	}
	return string(call.Canonical(v))
}

func TestValues(t *testing.T) {
	for _, row := range table("values.txt") {
		p, err := env.Compile(row[0])
		if err != nil {
			t.Errorf("%s: %v", row[0], err)
			continue
		}
		got := outcome(p, testVars())
		part, fails := strings.CutPrefix(row[1], "fails: ")
		if failedSo := fails && strings.HasPrefix(got, "fails: ") && strings.Contains(got, part); !failedSo && got != row[1] {
			t.Errorf("%s\n got %s\nwant %s", row[0], got, row[1])
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, row := range table("mistakes.txt") {
		before, after, _ := strings.Cut(row[0], "‸")
		_, err := env.Compile(before + after)
		errs, _ := errors.AsType[expr.Errors](err)
		if len(errs) != 1 || errs[0].Offset != len([]rune(before)) || !strings.Contains(errs[0].Message, row[1]) {
			t.Errorf("%s\n got %#v\nwant %s", row[0], errs, row[1])
		}
	}
}

func TestEveryMistakeIsReportedAcrossLines(t *testing.T) {
	_, err := env.Compile("'é' == targte &&\n  - 0.5 < amont")
	want := expr.Errors{
		{Offset: 7, Name: "targte", Message: `unknown name "targte"; did you mean "target"?`},
		{Offset: 27, Name: "amont", Message: `unknown name "amont"; did you mean "amount"?`},
	}
	if diff := cmp.Diff(error(want), err); diff != "" {
		t.Error(diff)
	}
}

func TestRefs(t *testing.T) {
	p := compile(t, `'é' + args["a"].?b.orValue("") == data.t[args.k].x && has(facts.o.n) && args.l[0].all(now, now.x) && run.did("get") && trusted(run.task)`)
	want := []expr.Ref{
		{Path: []string{"args", "a", "b"}, Offset: 6},
		{Path: []string{"data", "t"}, Offset: 34},
		{Path: []string{"args", "k"}, Offset: 41},
		{Path: []string{"facts", "o", "n"}, Offset: 58},
		{Path: []string{"args", "l"}, Offset: 72},
		{Path: []string{"run", "did", "get"}, Offset: 101},
		{Path: []string{"trusted"}, Offset: 119},
		{Path: []string{"run", "task"}, Offset: 127},
	}
	if diff := cmp.Diff(want, p.Refs()); diff != "" {
		t.Error(diff)
	}
	for source, want := range map[string]bool{"now": true, "run.tainted": true, "trusted(1)": true, "args.now": false, "paths.all(now, now)": false} {
		if got := compile(t, source).Stateful(); got != want {
			t.Errorf("%s: Stateful is %v", source, got)
		}
	}
}

func TestConstant(t *testing.T) {
	for source, want := range map[string]any{"1.50 + 1": json.Number("2.5"), "true || false": true, "amount": nil, "trusted([])": nil, "[1].all(x, x.y)": nil} {
		if got, ok := compile(t, source).Constant(); got != want || ok != (want != nil) {
			t.Errorf("%s: got %v, %v", source, got, ok)
		}
	}
}

func TestP2OnlyANumberIsAnAmount(t *testing.T) {
	for _, source := range []string{"args.missing", "args.none", "args.text", "args.flag", "args.to", "facts.order.huge"} {
		if d, err := compile(t, source).Decimal(testVars()); err == nil {
			t.Errorf("%s: got %s", source, d)
		}
	}
	if d, err := compile(t, "args.price").Decimal(testVars()); err != nil || d.String() != "19.99" {
		t.Errorf("got %s, %v", d, err)
	}
}

func TestOnlyTrueOrFalseIsACondition(t *testing.T) {
	for _, source := range []string{"args.none", "args.text", "1", "args.?flag"} {
		if got, err := compile(t, source).Bool(testVars()); got || err == nil {
			t.Errorf("%s: got %v, %v", source, got, err)
		}
	}
}

func TestKey(t *testing.T) {
	for source, want := range map[string]string{
		"args.text": "900", "args.amount": "500", "args.flag": "true", `[args.price, "a", null]`: `[19.99,"a",null]`,
		`{"b": 1, "a": 2.0}`: `{"a":2,"b":1}`, "args.none": "", "args.missing": "", `{1: 1, "1": 2}`: "",
	} {
		if got, err := compile(t, source).Key(testVars()); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}

func TestWhatIsUnsetIsAnError(t *testing.T) {
	for _, source := range []string{"target", "amount", "now", "facts.order", "run.tainted || true", "trusted(1)"} {
		if got := outcome(compile(t, source), &expr.Vars{}); !strings.HasPrefix(got, "fails: ") {
			t.Errorf("%s: got %s", source, got)
		}
	}
}

func TestTheRunIsAskedOnlyWhatIsReached(t *testing.T) {
	vars, r := testVars(), &run{}
	vars.Run = r
	ok, err := compile(t, `amount < 1 && trusted("a") || trusted(["BOB@example.com", "b", "c"])`).Bool(vars)
	if want := []string{"bob@example.com", "b"}; ok || err != nil || !slices.Equal(r.asked, want) {
		t.Errorf("got %v, %v after asking %q", ok, err, r.asked)
	}
}

func TestAnErrorOfTheRunIsNeverDiscarded(t *testing.T) {
	vars, cause := testVars(), errors.New("disk I/O error")
	vars.Run = &run{err: cause}
	_, err := compile(t, "paths.exists(p, run.tainted || true)").Bool(vars)
	if !errors.Is(err, cause) || expr.ForAgent(err) != "run.tainted could not be read" {
		t.Errorf("got %v, and for the agent %q", err, expr.ForAgent(err))
	}
	if got := expr.ForAgent(cause); strings.Contains(got, "disk") {
		t.Errorf("a foreign error is shown: %s", got)
	}
}

func TestR10NoErrorHoldsAValue(t *testing.T) {
	forms := []string{
		"data.caps[X]", "args.to[X]", "X.y", "X[X]", "{X: 1}.z", "[?X]", "{?1: X}", "X + now", "X / (amount - 500)", "-X", "!X", "X ? 1 : 2",
		"decimal(X)", "int(X)", "bool(X)", "timestamp(X)", "duration(X)", "now.getHours(X)", "round(1, X)", "target.charAt(X)",
		"target.substring(X)", "target.indexOf('c', X)", "paths.slice(X, X)", "target.matches(X + '(')", "commands(X + '(')", "X.sum()",
		"X.sort()", "X.join()", "X.all(x, x)", "X.orValue(1)", "[1, 2].transformMapEntry(i, x, {X: 1})", "[1].transformMapEntry(i, x, X)",
	}
	for _, form := range forms {
		failures := 0
		for _, secret := range []string{"facts.order.code", "facts.order.fraud_score", "facts.order.tags", "facts.order.tags[1]"} {
			_, err := compile(t, strings.ReplaceAll(form, "X", secret)).JSON(testVars())
			if err == nil {
				continue
			}
			failures++
			if text := err.Error() + expr.ForAgent(err); strings.Contains(text, "S3CR3T") || strings.Contains(text, "8731") {
				t.Errorf("%s of %s: %s", form, secret, text)
			}
		}
		if failures == 0 {
			t.Errorf("%s never failed, so it shows nothing", form)
		}
	}
}

func TestC1ToC3CodingAgentRules(t *testing.T) {
	stop := compile(t, `commands(args.line).exists(c, (c.argv + c.redirects).exists(a, path(a).split("/").last().value() == ".env"))`)
	ask := compile(t, `commands(args.line).exists(c, c.unresolved || c.argv.hasAll(["git", "push"]) || c.argv.hasAll(["npm", "publish"]))`)
	for want, lines := range map[string][]string{
		"act":  {"git log | head", "go test ./... 2>&1", `git commit -m "remove rm -rf"`, "cat .env.example"},
		"ask":  {"git log && npm publish", "X=1 git push", "git -C app push", "bash -lc 'git push'", "$CMD push"},
		"stop": {"echo x > .env", "cat src/../.env", "cat /app/.env", `sudo sh -c 'cat .e"n"v'`},
	} {
		for _, line := range lines {
			vars, got := &expr.Vars{Args: map[string]any{"line": line}}, "act"
			if must(stop.Bool(vars)) {
				got = "stop"
			} else if must(ask.Bool(vars)) {
				got = "ask"
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", line, got, want)
			}
		}
	}
}

func TestProgramsAreSafeForConcurrentUse(t *testing.T) {
	for _, row := range table("values.txt") {
		p := compile(t, row[0])
		var got [4]string
		var wg sync.WaitGroup
		for i := range got {
			wg.Go(func() { got[i] = outcome(p, testVars()) })
		}
		wg.Wait()
		if len(slices.Compact(got[:])) != 1 {
			t.Errorf("%s: %q", row[0], got)
		}
	}
}

// TestDocs evaluates the lines of the reference that read "expression  // value".
func TestDocs(t *testing.T) {
	page := must(os.ReadFile("../../docs/expressions.md"))
	examples := regexp.MustCompile(`(?m)^(\S.*?) {2,}// (.+?)\r?$`).FindAllSubmatch(page, -1)
	if len(examples) < 20 {
		t.Fatalf("found only %d examples", len(examples))
	}
	for _, example := range examples {
		if got := outcome(compile(t, string(example[1])), testVars()); got != string(example[2]) {
			t.Errorf("%s\n got %s\nwant %s", example[1], got, example[2])
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, row := range slices.Concat(table("values.txt"), table("mistakes.txt")) {
		f.Add(strings.ReplaceAll(row[0], "‸", ""))
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := env.Compile(source)
		if err != nil {
			checkErrors(t, source, err)
			return
		}
		got := outcome(p, testVars())
		if again := outcome(p, testVars()); got != again {
			t.Fatalf("got %s, and then %s", got, again)
		}
		if strings.HasPrefix(got, "fails: ") && strings.Contains(got, "S3CR3T") && !strings.Contains(source, "S3CR3T") {
			t.Fatalf("a fact is in %s", got)
		}
	})
}

func checkErrors(t *testing.T, source string, err error) {
	t.Helper()
	errs, _ := errors.AsType[expr.Errors](err)
	if len(errs) == 0 {
		t.Fatalf("got %#v, want Errors", err)
	}
	for _, e := range errs {
		if e.Offset < 0 || e.Offset > len([]rune(source)) || e.Message == "" {
			t.Fatalf("got %#v", e)
		}
	}
}

func BenchmarkRule(b *testing.B) {
	p, vars := compile(b, `facts.order.fraud_score < 0.9 && amount + args.price <= facts.order.total`), testVars()
	b.ReportAllocs()
	for b.Loop() {
		if ok, err := p.Bool(vars); !ok {
			b.Fatal(err)
		}
	}
}
