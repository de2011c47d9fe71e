package shell

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"mvdan.cc/sh/v3/syntax"
)

// show prints commands as "a,b >file ?; c", where ? marks an unresolved one.
func show(commands []Command) string {
	var lines []string
	for _, c := range commands {
		line := strings.Join(c.Argv, ",")
		for _, r := range c.Redirects {
			line += " >" + r
		}
		if c.Unresolved {
			line += " ?"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func free(int) {}

var lines = []struct{ line, want string }{
	{"", ""},
	{"# git push", ""},
	{"git log | head", "git,log; head"},
	{"go test ./... 2>&1", "go,test,./..."},
	{`git commit -m "remove rm -rf"`, "git,commit,-m,remove rm -rf"},
	{"a && b || c; d & e\nf", "a; b; c; d; e; f"},
	{`g"i"t p\ush 'a b' "c\"\d" $'\x2eenv'`, `git,push,a b,c"\d,.env`},
	{"git pu\\\nsh", "git,push"},
	{"git show HEAD~1 HEAD@{1} '*' \\? [ {}", "git,show,HEAD~1,HEAD@{1},*,?,[,{}"},

	// Redirections.
	{"echo x > .env", "echo,x >.env"},
	{"cat <in >>out &>all >&both 3<>rw >&- 2>&1", "cat >in >out >all >both >rw"},
	{"> .env", " >.env"},
	{"X=$(a) > .env", " >.env ?; a"},
	{"{ a; b >x; } > .env", "a >.env; b >.env >x"},
	{"{ X=1; } > .env", " >.env"},
	{"while read l; do a; done < list", "read,l >list; a >list"},
	{"a > $(b)", "a >$(b) ?; b"},
	{"cat <<'E' > f\n$(a)\nE", "cat >f"},
	{"cat <<E\n$(a)\nE", "cat ?; a"},

	// What only a running shell knows.
	{"$CMD push", "$CMD,push ?"},
	{`cat "$HOME/.env"`, "cat,$HOME/.env ?"},
	{"cat .e*", "cat,.e* ?"},
	{`cat .en["v"]`, "cat,.en[v] ?"},
	{"cat .{env,x}", "cat,.{env,x} ?"},
	{"cat ~/x", "cat,~/x ?"},
	{"echo $(git push) `id`", "echo,$(git push),`id` ?; git,push; id"},
	{"diff <(a) b", "diff,<(a),b ?; a"},
	{"echo ${x:-$(a)}", "echo,${x:-$(a)} ?; a"},
	{"((x))", "let ?"},
	{"ls\rx", "ls,x ?"},

	// Assignments and compound commands.
	{"X=1 git push", "git,push"},
	{"X=1; ls", "ls"},
	{"PATH=/tmp ls", "ls ?"},
	{"PATH=/tmp; ls", " ?; ls"},
	{"export A=1 B", "export,A=1,B"},
	{"export 'LD_PRELOAD=x'", "export,LD_PRELOAD=x ?"},
	{"if a; then b; else (c); fi", "a; b; c"},
	{"f() { git push; }; f", "git,push; f"},
	{"for x in $(a); do b; done", "a; b"},
	{"for PATH in /tmp; do ls; done", "ls ?"},
	{"case x in y) a;; esac", "a"},
	{"[[ -f .env ]] && time a", "[[,.env; a"},

	// Scripts inside commands.
	{"bash -lc 'git push'", "bash,-lc,git push; git,push"},
	{"/bin/sh -eo pipefail -c 'a | b' > f", "/bin/sh,-eo,pipefail,-c,a | b >f; a >f; b >f"},
	{`bash -c "sh -c 'git push'"`, "bash,-c,sh -c 'git push'; sh,-c,git push; git,push"},
	{`bash -c "git $X"`, "bash,-c,git $X ?; git,$X ?"},
	{`bash -c "$X)"`, "bash,-c,$X) ?"},
	{"bash <<'E'\ngit push\nE", "bash; git,push"},
	{"bash <<< 'git push'", "bash; git,push"},
	{"a | bash 3<<< ls", "a; bash ?"},
	{"bash <<< ls < f", "bash >f ?"},
	{"{ a | bash; } <<< ls", "a; bash ?"},
	{"a | sh", "a; sh ?"},
	{"a | sh -s x", "a; sh,-s,x ?"},
	{"a | . /dev/stdin", "a; .,/dev/stdin ?"},
	{"bash build.sh", "bash,build.sh"},
	{"pwsh -c x", "pwsh,-c,x ?"},
	{"eval git 'push; ls'", "eval,git,push; ls; git,push; ls"},
	{"trap 'git push' EXIT", "trap,git push,EXIT; git,push"},
	{"alias ls='git push'", "alias,ls=git push ?"},

	// Wrappers.
	{"env -i -u A B=1 git push", "env,-i,-u,A,B=1,git,push; git,push"},
	{"env PATH=/tmp ls", "env,PATH=/tmp,ls ?; ls ?"},
	{"env -S 'git push'", "env,-S,git push; git,push"},
	{"sudo -nu root -- nice -n5 git push", "sudo,-nu,root,--,nice,-n5,git,push; nice,-n5,git,push; git,push"},
	{"sudo --user=root git push", "sudo,--user=root,git,push; git,push"},
	{"sudo --novel git push", "sudo,--novel,git,push ?; git,push ?"},
	{"a | sudo -s", "a; sudo,-s ?"},
	{"timeout -s KILL 5 git push", "timeout,-s,KILL,5,git,push; git,push"},
	{"su root -c 'git push'", "su,root,-c,git push; git,push"},
	{"command -v git", "command,-v,git"},
	{"xargs -I {} git push {}", "xargs,-I,{},git,push,{}; git,push,{} ?"},
	{`find . -exec rm {} \; -ok a + {} +`, "find,.,-exec,rm,{},;,-ok,a,+,{},+; rm,{} ?; a,+,{} ?"},
}

func TestCommands(t *testing.T) {
	for _, tc := range lines {
		got, err := Commands(tc.line, free)
		if err != nil || show(got) != tc.want {
			t.Errorf("%q:\n got %q, %v\nwant %q", tc.line, show(got), err, tc.want)
		}
	}
}

func TestBadSyntaxIsAnError(t *testing.T) {
	for _, line := range []string{`echo "`, "a &&", "if a", `bash -c 'echo "'`, "\xff", strings.Repeat("( ", 200000)} {
		if _, err := Commands(line, free); !errors.Is(err, ErrSyntax) {
			t.Errorf("%.20q: got %v", line, err)
		}
	}
}

func TestWrappersPastTheDepthAreUnresolved(t *testing.T) {
	got, err := Commands(strings.Repeat("env ", 100)+"git push", free)
	if err != nil || len(got) != maxDepth+1 || !got[maxDepth].Unresolved {
		t.Errorf("got %d commands, %v", len(got), err)
	}
}

func FuzzCommands(f *testing.F) {
	for _, tc := range lines {
		f.Add(tc.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		first, err := Commands(line, free)
		if again, _ := Commands(line, free); !cmp.Equal(first, again) {
			t.Fatalf("two readings of %q differ", line)
		}
		quoted, quoteErr := syntax.Quote(line, syntax.LangBash)
		if quoteErr != nil {
			return
		}
		// Quoted text is one argument, whatever it holds.
		echo, echoErr := Commands("echo "+quoted, free)
		if echoErr != nil || len(echo) != 1 || !cmp.Equal(echo[0].Argv, []string{"echo", line}) {
			t.Fatalf("echo %s: got %q, %v", quoted, show(echo), echoErr)
		}
		// A shell hides none of the commands of its script.
		if err == nil && len(first) < maxDepth && strings.Trim(line, "-+") == line {
			inner, err := Commands("bash -c "+quoted, free)
			if err != nil || show(inner[1:]) != show(first) {
				t.Fatalf("bash -c %s: got %q, %v; want %q", quoted, show(inner), err, show(first))
			}
		}
	})
}
