package policy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// words returns every text over the alphabet, up to a length.
func words(alphabet string, length int) []string {
	all := []string{""}
	if length > 0 {
		shorter := words(alphabet, length-1)
		for _, r := range alphabet {
			for _, rest := range shorter {
				all = append(all, string(r)+rest)
			}
		}
	}
	return all
}

func TestGlobsAgreeWithRegexps(t *testing.T) {
	texts := words("é/", 6)
	for _, pattern := range words("é/*?", 5) {
		re := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
		for _, text := range texts {
			if got := (Globs{pattern}).Match(text); got != re.MatchString(text) {
				t.Fatalf("%q on %q: got %v", pattern, text, got)
			}
		}
	}
	if (Globs{strings.Repeat("*a", 30) + "b"}).Match(strings.Repeat("a", 1<<20)) || Globs(nil).Match("") {
		t.Error("a match where there is none")
	}
}

func TestOverlapAndInclusion(t *testing.T) {
	texts, globs := words("ab", 6), words("ab*?", 3)
	for _, x := range globs {
		for _, y := range globs {
			if both := slices.ContainsFunc(texts, func(s string) bool { return match(x, s) && match(y, s) }); overlap(x, y) != both {
				t.Fatalf("overlap(%q, %q) is not %v", x, y, both)
			}
			if includes(x, y) && slices.ContainsFunc(texts, func(s string) bool { return match(y, s) && !match(x, s) }) {
				t.Fatalf("%q does not include %q", x, y)
			}
		}
	}
}

func TestActionLookup(t *testing.T) {
	p := mustCompile(t, `
actions: {git_push: {effect: send}, "git_*": {effect: read}, "git_re*": {effect: update}, "*_all": {effect: delete}}
agents: {a: {}}`)
	for name, want := range map[string]any{
		"git_push": "git_push", "git_log": "git_*", "git_reset": "git_re*", "git_reset_all": "git_re*",
		"git_all": ErrAmbiguous, "Git_push": ErrUndeclared, "": ErrUndeclared,
	} {
		a, err := p.Action(name)
		if wantErr, _ := want.(error); !errors.Is(err, wantErr) || err == nil && a.Name != want {
			t.Errorf("%q: got %v, %v; want %v", name, a, err, want)
		}
	}
}

func TestIndexAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(key string, from []string) string {
		if random.IntN(5) == 0 {
			return ""
		}
		return fmt.Sprintf("%s: [%q, %q], ", key, from[random.IntN(len(from))], from[random.IntN(len(from))])
	}
	text := "actions: {'*': {effect: read}, 'a*': {effect: update}, ab: {effect: send}}\nagents: {x: {}, xy: {}, y: {}}\nrules:\n"
	for i := range 300 {
		actions := append(words("ab*?", 3)[1:], "read", "write", "send")
		text += fmt.Sprintf("- {id: r%d, %s%sthen: stop}\n", i, some("action", actions), some("agent", []string{"x", "y", "x*", "*y", "??"}))
	}
	p := mustCompile(t, text)
	for _, name := range words("ab", 4) {
		a, _ := p.Action(name)
		for _, agents := range [][]string{{"x"}, {"xy"}, {"x", "y"}, nil} {
			want := slices.DeleteFunc(slices.Clone(p.Rules), func(r *Rule) bool {
				return r.Action != nil && !r.Action.Selects(name, a.Effect) || r.Agent != nil && !slices.ContainsFunc(agents, r.Agent.Match)
			})
			if got := p.RulesFor(name, a, agents); !slices.Equal(got, want) {
				t.Fatalf("%q by %v: got %d rules, want %d", name, agents, len(got), len(want))
			}
		}
	}
}

func TestArgsRead(t *testing.T) {
	p := mustCompile(t, `
actions: {"git_*": {effect: send, target: args.repo.name, title: "{{ args.note }}"}}
agents: {a: {}}
rules: [{id: r, action: git_push, agent: a, when: "args.force || args.refs.exists(r, r.tag)", then: stop}]
limits: [{id: l, action: send, per: args.note, window: run, count: 1}]`)
	for name, want := range map[string][][]string{
		"git_push": {{"force"}, {"note"}, {"refs"}, {"refs", "tag"}, {"repo", "name"}},
		"git_log":  {{"note"}, {"repo", "name"}},
	} {
		if diff := cmp.Diff(want, p.ArgsRead(name, p.Actions[0])); diff != "" {
			t.Error(name, diff)
		}
	}
}

// large has ten rules for each action, one of them by a glob.
func large(actions int) string {
	var b strings.Builder
	b.WriteString("agents: {bot: {boundary: {action: write}}}\nactions:\n")
	for i := range actions {
		fmt.Fprintf(&b, "  tool_%d_run: {effect: update, amount: args.amount}\n", i)
	}
	b.WriteString("rules:\n")
	for i := range 10 * actions {
		suffix := "run"
		if i%10 == 0 {
			suffix = "*"
		}
		fmt.Fprintf(&b, "  - {id: r%d, action: tool_%d_%s, when: amount > %[1]d, then: stop}\n", i, i/10, suffix)
	}
	return b.String()
}

func BenchmarkLookups(b *testing.B) {
	for _, actions := range []int{10, 1000} {
		p := mustCompile(b, large(actions))
		b.Run(fmt.Sprint(len(p.Rules), " rules"), func(b *testing.B) {
			const name = "tool_7_run"
			for b.Loop() {
				a, _ := p.Action(name)
				p.RulesFor(name, a, []string{"bot"})
				p.LimitsFor(name, a, []string{"bot"})
				p.ArgsRead(name, a)
			}
		})
	}
}

func BenchmarkCompile10000Rules(b *testing.B) {
	text := large(1000)
	for b.Loop() {
		mustCompile(b, text)
	}
}
