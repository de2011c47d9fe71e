package cli

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
)

var update = flag.Bool("update", false, "write docs/cli.md")

const referenceIntro = `# Command line

<!-- Written by "go generate ./internal/cli" from the commands' own help. -->

Results go to standard output, and progress and errors to standard error. Progress and colour appear only on a terminal, and colour never with ~NO_COLOR~. Control characters and direction marks in an agent's text are shown as escapes.

| Exit code | Meaning |
| --- | --- |
| 0 | Success |
| 1 | A failed check, a refusal, or a server that is down |
| 2 | A wrong call or a bad file |

| Variable | Meaning | Without it |
| --- | --- | --- |
| ~RUNTIMEOS_URL~ | The server | ~listen~ in the configuration |
| ~RUNTIMEOS_TOKEN~ | The caller's token | The admin token. ~approve~ and ~reject~ need a person's, and ~mcp~ an agent's. |
| ~RUNTIMEOS_ADMIN_TOKEN~ | The admin token, for ~serve~ and its callers | ~admin.token~ in the keys folder, which is sent only to the configuration's own server |

Every command takes these flags:
`

func testRoot() *cobra.Command {
	return (&app{out: screen.New(io.Discard), log: screen.New(io.Discard)}).root()
}

func TestReference(t *testing.T) {
	root := testRoot()
	var doc strings.Builder
	doc.WriteString(strings.ReplaceAll(referenceIntro, "~", "`"))
	flagTable(&doc, root.PersistentFlags())
	doc.WriteString("\n| Purpose | Commands |\n| --- | --- |\n")
	for _, group := range root.Groups() {
		var links []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", cmd.Name()))
			}
		}
		fmt.Fprintf(&doc, "| %s | %s |\n", group.ID, strings.Join(links, ", "))
	}
	for _, cmd := range allCommands(root) {
		name := strings.TrimPrefix(cmd.CommandPath(), "runtimeos ")
		fmt.Fprintf(&doc, "\n%s %s\n\n`%s %s`: %s.\n", strings.Repeat("#", 2+strings.Count(name, " ")), name, cmd.Parent().CommandPath(), cmd.Use, cmd.Short)
		if cmd.Long != "" {
			fmt.Fprintf(&doc, "\n%s\n", cmd.Long)
		}
		flagTable(&doc, cmd.LocalNonPersistentFlags())
		fmt.Fprintf(&doc, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}

	const path = "../../docs/cli.md"
	if *update {
		if err := os.WriteFile(path, []byte(doc.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(saved), "\r\n", "\n"), doc.String()); diff != "" {
		t.Errorf("docs/cli.md is out of date; run go generate ./internal/cli (-saved +current):\n%s", diff)
	}
}

func flagTable(doc io.Writer, flags *pflag.FlagSet) {
	if flags.HasFlags() {
		fmt.Fprint(doc, "\n| Flag | Meaning |\n| --- | --- |\n")
	}
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "0" && f.DefValue != "[]" {
			usage += " (default: `" + f.DefValue + "`)"
		}
		fmt.Fprintf(doc, "| `%s` | %s |\n", strings.TrimSpace("--"+f.Name+" "+value), usage)
	})
}
