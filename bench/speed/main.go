// Speed measures the real binary against its peers, in interleaved rounds on the same work.
//
//	go run ./bench/speed [flags] [MEASURE...]
//
// A full run saves each measure in bench/speed/results, and draws docs/performance.md from
// those files. The load runs on the same machine as the servers, so compare ratios, not rates.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type measure struct {
	name, about string
	take        func(*bench) error
	alone       bool // it is long, and is taken only when named
}

var measures = []measure{
	{name: "decisions", about: "durable, signed decisions against OPA", take: decisions},
	{name: "gateway", about: "MCP calls against ToolHive and ContextForge", take: gateway},
	{name: "decide", about: "Decide alone against OPA's prepared query and cedar-go", take: decide},
	{name: "scale", about: "many rules, many waiting Asks and, with -history, many records", take: scale},
	{name: "audit", about: "the rates of export, verify and replay", take: audit},
	{name: "replicas", about: "one and three replicas on PostgreSQL", take: replicas},
	{name: "profile", about: "where the processor's time goes", take: profile},
	{name: "streams", about: "the memory of export, verify and replay, on a small ledger and on -history", take: streams, alone: true},
	{name: "soak", about: "memory over 20 minutes at a fixed rate", take: soak, alone: true},
}

type settings struct {
	quick, peers      bool
	rounds            int
	length            time.Duration
	dir, out, history string
	records           int64
}

func main() {
	if len(os.Args) > 2 && os.Args[1] == childWord {
		os.Exit(runChild(os.Args[2], os.Args[3:]))
	}
	var s settings
	flag.BoolVar(&s.quick, "quick", false, "run small sizes and one short round, and save nothing unless -out is given")
	flag.BoolVar(&s.peers, "peers", true, "run the peers, which .ci/install long/opa long/gateways installs")
	flag.IntVar(&s.rounds, "rounds", 0, "how many interleaved rounds to run (default 5)")
	flag.DurationVar(&s.length, "length", 0, "how long each turn of a round lasts (default 3s)")
	flag.StringVar(&s.dir, "dir", "", "a `folder` on the disk to measure (default: the temporary folder)")
	flag.StringVar(&s.out, "out", "", "save results in this `folder`, and leave the page as it is")
	flag.StringVar(&s.history, "history", "", "the `folder` of the large store, which the command history fills")
	flag.Int64Var(&s.records, "records", 10_000_000, "how many records the command history fills it to")
	flag.Usage = usage
	flag.Parse()
	_ = os.Setenv("CGO_ENABLED", "0") // The Runtime is built as a release is. It fails only for a bad name.
	if err := run(s, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench/speed [flags] [MEASURE... | history | page]\n\nWith none named, it takes all but the last two of:")
	for _, m := range measures {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", m.name, m.about)
	}
	fmt.Fprintln(os.Stderr, "\nhistory fills the large store, and page draws docs/performance.md from the saved results.\n\nFlags:")
	flag.PrintDefaults()
}

func run(s settings, names []string) error {
	root, err := checkout()
	if err != nil {
		return err
	}
	switch strings.Join(names, " ") {
	case "page":
		return writePage(root)
	case "history":
		if s.history == "" {
			return errors.New("history needs -history, the folder to fill")
		}
		return buildHistory(s.history, s.records)
	}
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if err := s.fill(); err != nil {
		return err
	}
	var failed []error
	for _, m := range chosen {
		if err := takeAndKeep(s, root, m); err != nil {
			failed = append(failed, fmt.Errorf("%s: %w", m.name, err))
			progress("%s failed", m.name)
		}
	}
	return errors.Join(failed...)
}

func choose(names []string) ([]measure, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(measures), func(m measure) bool { return m.alone }), nil
	}
	var chosen []measure
	for _, name := range names {
		i := slices.IndexFunc(measures, func(m measure) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no measure %q; -help lists them, and flags go first", name)
		}
		chosen = append(chosen, measures[i])
	}
	return chosen, nil
}

func (s *settings) fill() error {
	if s.rounds == 0 {
		s.rounds = sized(*s, 5, 1)
	}
	if s.length == 0 {
		s.length = sized(*s, 3*time.Second, 200*time.Millisecond)
	}
	if s.rounds < 0 || s.length < 0 || s.length*time.Duration(s.rounds) > 25*time.Second {
		return errors.New("-rounds times -length must be above zero and at most 25s, so that no permit expires during a measure")
	}
	return nil
}

// sized chooses between a full size and a quick one.
func sized[T any](s settings, full, quick T) T {
	if s.quick {
		return quick
	}
	return full
}

// takeAndKeep prints a measure's table. Only a whole, full-size run reaches the page.
func takeAndKeep(s settings, root string, m measure) error {
	progress("%s: %s", m.name, m.about)
	r, err := take(s, root, m)
	if err != nil {
		return err
	}
	fmt.Printf("## %s\n\n%s\n", m.name, section(m.name, results{m.name: r}))
	switch {
	case s.out != "":
		return r.save(filepath.Join(s.out, m.name+".json"))
	case s.quick || !s.peers:
		return nil
	}
	if err := r.save(filepath.Join(root, resultsFolder, m.name+".json")); err != nil {
		return err
	}
	return writePage(root)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
