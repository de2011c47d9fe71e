package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/document"
)

// refuseEmpty refuses a flag that narrows a command but is given empty, as when
// a script's variable is unset.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if f := cmd.Flag(name); f.Changed && f.Value.String() == "" {
			return badInputf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// duration is a flag's value, written as in a policy. pflag's own knows no days.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := document.ParseDuration(text)
	*d = duration(parsed)
	return err
}

func (d *duration) String() string {
	if *d == 0 {
		return "0" // The help leaves this default out.
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }

// Which way from now a duration that stands for a time counts.
const (
	ago   time.Duration = -1
	ahead time.Duration = 1
)

// readTime reads a flag's date in a zone, its RFC 3339 time, or its duration from now. "" is the zero time.
func readTime(flag, text string, zone *time.Location, way time.Duration) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	d, err := document.ParseDuration(text)
	if err != nil {
		return time.Time{}, badInputf("--%s %q is not a time; write 2026-12-01, 2026-12-01T09:00:00Z or 30d", flag, text)
	}
	return time.Now().Add(way * d), nil
}
