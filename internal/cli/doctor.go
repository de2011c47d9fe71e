package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/doctor"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/prose"
)

type doctorReport struct {
	OK       bool             `json:"ok"`
	Findings []doctor.Finding `json:"findings"`
}

func doctorCommand(a *app) *cobra.Command {
	var timeout string
	var strict bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check an installation, and say how to fix it",
		Long: `Doctor checks the configuration, the policy against the upstreams' tools, each
upstream, the keys, the store, the disk, replication, the clock, TLS, witnesses
and the server. It exits 1 if a check fails.

It changes nothing and needs no token, and the server need not be running. It
does start each upstream's command for a moment, so run it as the server's user,
with the server's environment.`,
		Example: `  runtimeos doctor
  runtimeos doctor --config /etc/runtimeos/runtimeos.yaml --json`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), timeout, strict) },
	}
	cmd.Flags().StringVar(&timeout, "timeout", "20s", "wait this `DURATION` for upstreams, the database and the server")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func (a *app) doctor(ctx context.Context, timeout string, strict bool) error {
	patience, err := document.ParseDuration(timeout)
	if err != nil || patience == 0 {
		return badInputf("--timeout is %q; give a time above 0, such as 60s", timeout)
	}
	progress := a.log.Progress("Checking", 0)
	findings := doctor.Run(ctx, doctor.Options{
		Config: a.config, Patience: patience, Remote: strings.TrimSpace(os.Getenv(envURL)) != "",
		Server: func() (string, *tls.Config, error) {
			address, err := a.address()
			return address, remote.TLS(address), err
		},
	})
	if progress.Done(); ctx.Err() != nil {
		return ctx.Err()
	}
	count := map[doctor.Status]int{}
	for _, f := range findings {
		count[f.Status]++
	}
	failed, warned := count[doctor.Fail], count[doctor.Warn]
	report := doctorReport{OK: failed == 0 && (!strict || warned == 0), Findings: findings}
	err = a.result(report, func(out *screen.Screen) {
		for _, f := range findings {
			showFinding(out, f)
		}
		out.Blank()
		switch {
		case failed > 0 && warned == 0:
			out.Hang("✗ ", screen.Red, screen.Plain, prose.Count(failed, "check")+" failed.")
		case failed > 0:
			out.Hang("✗ ", screen.Red, screen.Plain, prose.Count(failed, "check")+" failed, with "+prose.Count(warned, "warning")+".")
		case warned > 0:
			out.Hang("! ", screen.Yellow, screen.Plain, "No check failed, with "+prose.Count(warned, "warning")+".")
		default:
			out.Hang("✓ ", screen.Green, screen.Plain, "All is well.")
		}
	})
	if err == nil && !report.OK {
		return errFailed
	}
	return err
}

func showFinding(out *screen.Screen, f doctor.Finding) {
	const indent = 14
	mark, style := "-", screen.Dim
	switch f.Status {
	case doctor.OK:
		mark, style = "✓", screen.Green
	case doctor.Warn:
		mark, style = "!", screen.Yellow
	case doctor.Fail:
		mark, style = "✗", screen.Red
	}
	out.Hang(fmt.Sprintf("%s %-*s", mark, indent-2, f.Check), style, screen.Plain, f.Message)
	if f.Detail != "" {
		printLines(out.Indented(indent), strings.TrimRight(f.Detail, "\n"))
	}
	if f.Fix != "" {
		out.Hang(strings.Repeat(" ", indent)+"→ ", screen.Dim, screen.Plain, f.Fix)
	}
}
