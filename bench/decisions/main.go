// Decisions measures durable, signed Act decisions a second on the real binary,
// beside a bare net/http echo and the disk's own time for one sync.
//
//	go run ./bench/decisions
//
// The load runs on the same machine as the servers, so compare ratios, not rates.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

type settings struct {
	rounds int
	length time.Duration
	dir    string
}

var connections = []int{1, 64}

// results holds one sample for each round.
type results struct {
	echo, runtime map[int][]sample // by connections
	syncs         []time.Duration
	decisions     int64
}

func main() {
	var s settings
	flag.IntVar(&s.rounds, "rounds", 5, "how many interleaved rounds to run")
	flag.DurationVar(&s.length, "length", 3*time.Second, "how long each measurement lasts")
	flag.StringVar(&s.dir, "dir", "", "a folder on the disk to measure (default: the temporary folder)")
	echo := flag.String("echo", "", "only serve the echo at this address, as the benchmark's child")
	flag.Parse()

	var err error
	if *echo != "" {
		err = serveEcho(*echo)
	} else {
		err = run(s)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "decisions:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	if s.rounds < 1 || s.length <= 0 || s.length*time.Duration(s.rounds) > time.Minute {
		return errors.New("-rounds times -length must be above zero and at most a minute, so that no permit expires during the run")
	}
	dir, err := os.MkdirTemp(s.dir, "runtimeos-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "building and starting the servers")
	echo, err := startEcho(dir)
	if err != nil {
		return err
	}
	defer echo.process.Kill()
	runtime, err := startRuntime(dir)
	if err != nil {
		return err
	}
	defer runtime.process.Kill()

	r, err := measure(s, dir, echo, runtime)
	if err != nil {
		return err
	}
	// The kill leaves only what was durable when it was answered.
	runtime.process.Kill()
	fmt.Fprintln(os.Stderr, "verifying the ledger")
	if err := verifyLedger(dir, r.decisions); err != nil {
		return err
	}
	return report(os.Stdout, s, r)
}

func measure(s settings, dir string, echo, runtime *target) (results, error) {
	r := results{echo: map[int][]sample{}, runtime: map[int][]sample{}}
	for _, warming := range []*target{echo, runtime} {
		if _, err := warming.load(8, min(s.length, 500*time.Millisecond)); err != nil {
			return r, err
		}
	}
	for round := range s.rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, s.rounds)
		for _, n := range connections {
			bare, err := echo.load(n, s.length)
			if err != nil {
				return r, err
			}
			governed, err := runtime.load(n, s.length)
			if err != nil {
				return r, err
			}
			r.echo[n], r.runtime[n] = append(r.echo[n], bare), append(r.runtime[n], governed)
		}
		sync, err := timeSync(dir)
		if err != nil {
			return r, err
		}
		r.syncs = append(r.syncs, sync)
	}
	r.decisions = runtime.sent.Load()
	return r, nil
}
