package cli

import (
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/rest"
)

type actionsReport struct {
	Actions  []draftAction `json:"actions"`
	Warnings []string      `json:"warnings"`
}

type draftAction struct {
	Name    string        `json:"name"`
	Effect  policy.Effect `json:"effect"`
	Method  string        `json:"method"`
	Path    string        `json:"path"`
	Summary string        `json:"summary,omitempty"`
}

// A POST may do anything, so it is taken for the effect that promises least.
var methodEffects = map[string]policy.Effect{
	http.MethodGet: policy.Read, http.MethodHead: policy.Read, http.MethodOptions: policy.Read,
	http.MethodPost: policy.Execute, http.MethodPut: policy.Update, http.MethodPatch: policy.Update, http.MethodDelete: policy.Delete,
}

func actionsCommand(a *app) *cobra.Command {
	var prefix string
	cmd := &cobra.Command{
		Use:   "actions DOCUMENT",
		Short: "Draft a policy's actions from an OpenAPI document",
		Long: `Actions prints the "actions" section of a policy, with a line for each operation
of an OpenAPI document, and warns of what the gateway would leave out. It needs
no server. Keep the lines that your agents need, and check each effect, which
is only a guess from the HTTP method.`,
		Example: "  runtimeos actions billing.json --prefix billing_",
		Args:    takes(1, 1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.draftActions(args[0], prefix) },
	}
	cmd.Flags().StringVar(&prefix, "prefix", "", "the upstream's `PREFIX` in the config")
	return cmd
}

func (a *app) draftActions(path, prefix string) error {
	api, err := rest.Load(path, rest.Fixed{})
	if err != nil {
		return badInput(err)
	}
	report := actionsReport{Warnings: append([]string{}, api.Warnings...)}
	for _, op := range api.Operations {
		report.Actions = append(report.Actions, draftAction{prefix + op.Name, methodEffects[op.Method], op.Method, op.Path, op.Summary})
	}
	return a.result(report, func(out *screen.Screen) {
		out.Line("# Each effect is a guess from the HTTP method. Check every read, since some GETs act.")
		out.Line("actions:")
		for _, action := range report.Actions {
			out.Line("  %q: {effect: %s}  # %s", action.Name, action.Effect, screen.Safe(strings.TrimSpace(action.Method+" "+action.Path+"  "+action.Summary)))
		}
		for _, warning := range report.Warnings {
			printLines(a.log, "warning: "+warning)
		}
	})
}
