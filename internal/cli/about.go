package cli

import (
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/release"
	"github.com/runtime-os/runtimeos/internal/store"
)

type build struct {
	Version      string `json:"version"`
	Go           string `json:"go"`
	Platform     string `json:"platform"`
	StoreFormat  int    `json:"store_format"`
	LedgerFormat int    `json:"ledger_format"`
}

func version() build {
	return build{release.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, store.Format, ledger.Format}
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  runtimeos version",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			b := version()
			return a.result(b, func(out *screen.Screen) {
				out.Line("runtimeos %s (%s, %s, store format %d, ledger format %d)", b.Version, b.Go, b.Platform, b.StoreFormat, b.LedgerFormat)
			})
		},
	}
}

var shells = []string{"bash", "zsh", "fish", "powershell"}

func completionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a completion script for bash, zsh, fish or powershell",
		Long: `The script completes commands, flags, files, the names in your policy, and the ids
of what the server holds, such as the Asks that wait for you. Bash needs the
bash-completion package.`,
		Example: `  source <(runtimeos completion bash)
  runtimeos completion fish > ~/.config/fish/completions/runtimeos.fish`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			case "powershell":
				err = root.GenPowerShellCompletionWithDesc(&script)
			default:
				err = badInputf("there is no completion for %q; choose %s", args[0], prose.List(shells, "or"))
			}
			if err != nil {
				return err
			}
			return a.result(map[string]string{"shell": args[0], "script": script.String()}, func(out *screen.Screen) {
				out.Line("%s", strings.TrimRight(script.String(), "\n"))
			})
		},
	}
}
