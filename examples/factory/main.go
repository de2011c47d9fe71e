// Factory plays a day at a plant whose link goes down, and checks each step. Start it with ./run.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/runtime-os/runtimeos/client"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "Start this with examples/factory/run.")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	p := &plant{programs: programs{runtimeos: os.Args[1], example: os.Args[2], work: os.Args[3]}}
	err := p.play(ctx)
	stop()
	if p.running.Wait(); err != nil {
		fmt.Fprintf(os.Stderr, "\nFailed: %v\n%s", err, p.logs())
		os.Exit(1)
	}
	fmt.Println("\nEvery check passed.")
}

type plant struct {
	programs
	link        *link
	ovens       *ovens
	site, tuner *client.Client
	decisions   []string
}

func (p *plant) play(ctx context.Context) error {
	for _, act := range []func(context.Context) error{p.start, p.connected, p.cutOff, p.healed} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *plant) connected(ctx context.Context) error {
	fmt.Println("\nThe sensors are still off.")
	if err := p.try(ctx, wish{"a", 201, "fresh"}); err != nil {
		return err
	}
	fmt.Println("\nThe ovens report 200, 219, 209 and 200 °C. Oven d repeats a reading from a minute ago.")
	p.running.Go(func() { p.ovens.report(ctx) })
	if err := until(ctx, "the site has a reading", func() (bool, error) {
		d, err := p.tuner.Propose(ctx, wish{oven: "c", celsius: 0}.signal())
		return !strings.Contains(reasons(d), "fresh"), err
	}); err != nil {
		return err
	}
	return p.try(ctx,
		wish{"d", 201, "fresh"},
		wish{"b", 221, "band"},
		wish{"b", 220, ""},
		wish{"a", 202.5, "step"},
		wish{"a", 202, ""},
		wish{"a", 201, "pace"},
	)
}

func (p *plant) cutOff(ctx context.Context) error {
	fmt.Println("\nThe link to the centre goes down.")
	p.link.down.Store(true)
	if err := p.awaitStatus(ctx, "cut_off"); err != nil {
		return err
	}
	if err := p.try(ctx, wish{"c", 211, "cut-off-band"}, wish{"c", 210, ""}); err != nil {
		return err
	}
	p.ovens.overheat("b")
	if err := until(ctx, "oven b is shut down", func() (bool, error) { return slices.Contains(p.ovens.received(), "b off"), nil }); err != nil {
		return err
	}
	fmt.Println("  oven b reaches 260 °C, and a trigger shuts it down")
	return nil
}

func (p *plant) healed(ctx context.Context) error {
	fmt.Println("\nThe link returns.")
	p.link.down.Store(false)
	if err := p.awaitStatus(ctx, "connected"); err != nil {
		return err
	}
	if err := until(ctx, "the centre has the site's records", func() (bool, error) {
		if _, err := p.run(ctx, "centre", "ledger", "export", "--site", "plant", "--out", "plant.jsonl"); err != nil {
			return false, err
		}
		export, err := os.ReadFile(p.path("centre", "plant.jsonl"))
		holds := func(text string) bool { return strings.Contains(string(export), text) }
		return holds("Shut oven b down") && !slices.ContainsFunc(p.decisions, func(id string) bool { return !holds(id) }), err
	}); err != nil {
		return err
	}
	key, err := p.run(ctx, "site", "ledger", "key")
	if err == nil {
		_, err = p.run(ctx, "centre", "ledger", "verify", "plant.jsonl", "--key", key)
	}
	if err != nil {
		return err
	}
	fmt.Println("  the centre holds every decision above, and its copy verifies against the site's key")

	// Readings that were on their way when oven b went off may have fired again.
	got, want := slices.Compact(p.ovens.received()), []string{"b 220", "a 202", "c 210", "b off"}
	if !slices.Equal(got, want) {
		return fmt.Errorf("the ovens received %q, and should have received %q", got, want)
	}
	fmt.Println("  the ovens received only:", strings.Join(got, ", "))
	return nil
}

// wish is what the agent asks for, with the one rule or limit that should stop it, if any.
type wish struct {
	oven      string
	celsius   float64
	stoppedBy string
}

func (w wish) signal() client.Signal {
	return client.Signal{Action: "set_temp", Args: map[string]any{"oven": w.oven, "celsius": w.celsius}, Execute: true}
}

func (p *plant) try(ctx context.Context, wishes ...wish) error {
	for _, w := range wishes {
		d, err := p.tuner.Propose(ctx, w.signal())
		if err != nil {
			return err
		}
		p.decisions = append(p.decisions, d.ID)
		ran, why := len(d.Executions) == 1 && d.Executions[0].Outcome == client.Succeeded, "The broker took the command."
		if reasons(d) != w.stoppedBy || ran != (w.stoppedBy == "") {
			text, _ := json.Marshal(d) // It was read from JSON.
			return fmt.Errorf("expected the reasons %q, and got %s", w.stoppedBy, text)
		}
		if !ran {
			why = d.Reasons[0].Message
		}
		fmt.Printf("  %-4s  %-24s %s\n", d.Decision, d.Title, why)
	}
	return nil
}

func reasons(d client.Decision) string {
	var ids []string
	for _, r := range d.Reasons {
		ids = append(ids, r.ID)
	}
	return strings.Join(ids, " ")
}

func (p *plant) awaitStatus(ctx context.Context, status string) error {
	return until(ctx, "the site is "+status, func() (bool, error) {
		var sites struct{ Items []struct{ Status string } }
		err := p.site.Do(ctx, http.MethodGet, "/v1/sites", nil, &sites)
		return len(sites.Items) == 1 && sites.Items[0].Status == status, err
	})
}

func until(ctx context.Context, what string, done func() (bool, error)) error {
	for patience := time.After(time.Minute); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-patience:
			return errors.New("gave up waiting until " + what)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
