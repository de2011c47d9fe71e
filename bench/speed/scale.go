package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const rulesPerAction = 10

func scale(b *bench) error {
	_, small, err := b.startRuntime("small", refundPolicy, "")
	if err != nil {
		return err
	}
	ruled, err := b.startManyRules(sized(b.settings, 1000, 10))
	if err != nil {
		return err
	}
	waiting, err := b.startManyAsks(sized[int64](b.settings, 10_000, 100))
	if err != nil {
		return err
	}
	targets := []*target{small, ruled, waiting}
	if b.history != "" {
		long, err := b.startLongHistory()
		if err != nil {
			return err
		}
		targets = append(targets, long)
	}
	return b.race(targets, []int{64})
}

// startManyRules spreads the load over all the actions, so that no one of them stays warm.
func (b *bench) startManyRules(actions int) (*target, error) {
	in, t, err := b.startRuntime("rules", manyRules(actions), "")
	if err != nil {
		return nil, err
	}
	t.body = func(body []byte) []byte {
		return appendSignal(body, fmt.Sprint("refund_", rand.IntN(actions)), smallAmount) //nolint:gosec // It is load.
	}
	b.add("rules/size", float64(actions*rulesPerAction))
	b.add("rules/start_ms", milliseconds(in.took))
	_, err = in.settle()
	return t, err
}

// manyRules copies the refund action with its four rules, and gives each copy six more.
// No two conditions are the same. One limit is over them all.
func manyRules(actions int) string {
	head, rest, _ := strings.Cut(refundPolicy, "  refund:\n")
	action, rest, _ := strings.Cut(rest, "agents:\n")
	agents, rest, _ := strings.Cut(rest, "rules:\n")
	rules, tail, _ := strings.Cut(rest, "limits:\n")
	var allActions, allRules strings.Builder
	for i := range actions {
		name := fmt.Sprint("refund_", i)
		allActions.WriteString("  " + name + ":\n" + action)
		allRules.WriteString(strings.NewReplacer(
			"id: ", "id: "+name+"-", "action: refund", "action: "+name, "<= facts.order.total", fmt.Sprint("<= facts.order.total + ", i),
			">= 0.8", fmt.Sprintf(">= 0.8%04d", i), "> 5000", fmt.Sprint("> ", 5000+i), "> 500", fmt.Sprint("> ", 500+i),
		).Replace(rules))
		for j := 4; j < rulesPerAction; j++ {
			fmt.Fprintf(&allRules, "  - {id: %s-%d, action: %[1]s, when: facts.order.total > %[3]d, then: ask}\n", name, j, 10_000+i*rulesPerAction+j)
		}
	}
	return head + allActions.String() + "agents:\n" + agents + "rules:\n" + allRules.String() +
		"limits:\n" + strings.Replace(tail, "action: refund", `action: "refund_*"`, 1)
}

func (b *bench) startManyAsks(asks int64) (*target, error) {
	in, t, err := b.startRuntime("asks", refundPolicy, fmt.Sprintf("caps: {waiting: %d}\n", 2*asks))
	if err != nil {
		return nil, err
	}
	asking, err := in.signals("asking")
	if err != nil {
		return nil, err
	}
	asking.body = func(body []byte) []byte { return appendSignal(body, "refund", "600") }
	asking.want = []string{`"status":"pending"`}
	_, err = asking.load(16, counting(asks))
	b.add("asks/size", float64(asking.sent.Load()))
	return t, err
}

// startLongHistory times starts on the large store against those on an empty one, and
// returns the large one once it is at rest.
func (b *bench) startLongHistory() (*target, error) {
	long, records, err := openHistory(b.history)
	if err != nil {
		return nil, err
	}
	b.add("records/size", float64(records))
	empty, err := b.install(refundPolicy, "")
	if err != nil {
		return nil, err
	}
	// The first start makes the empty store's keys, and is not timed.
	for _, in := range []*installation{empty, long} {
		if err := in.serve(b); err != nil {
			return nil, err
		}
		in.stop()
	}
	restart := func(name string, in *installation) func() error {
		return func() error {
			if err := in.serve(b); err != nil {
				return err
			}
			b.add(name+"/start_ms", milliseconds(in.took))
			in.stop()
			return nil
		}
	}
	if err := b.interleave(restart("small", empty), restart("records", long)); err != nil {
		return nil, err
	}
	if err := long.serve(b); err != nil {
		return nil, err
	}
	progress("waiting for the overview's figures to be gathered")
	took, err := long.settle()
	if err != nil {
		return nil, err
	}
	b.add("records/settle_s", took.Seconds())
	return long.signals("records")
}
