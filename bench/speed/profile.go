package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// cost is one row of a profile. A sample belongs to the first cost that any frame of its stack matches.
type cost struct {
	name  string
	frame *regexp.Regexp
}

var costs = []cost{
	{"Garbage collection", regexp.MustCompile(`^runtime\.(gcBgMarkWorker|gcAssistAlloc|bgsweep|bgscavenge)`)},
	{"Signing", regexp.MustCompile(`ed25519|/internal/permit\.`)},
	{"The log", regexp.MustCompile(`^log/slog\.`)},
	{"Disk", regexp.MustCompile(`^modernc\.org/libc\.X(pwrite|pread|fsync|fdatasync)|^os\.\(\*File\)\.`)},
	{"SQLite", regexp.MustCompile(`^modernc\.org/|^database/sql\.`)},
	{"Sockets", regexp.MustCompile(`^net\.\(\*netFD\)\.`)},
	{"Hashes", regexp.MustCompile(`sha256|hmac`)},
	{"JSON", regexp.MustCompile(`^encoding/json\.|go-json-experiment`)},
	{"Rules, schemas and limits", regexp.MustCompile(`/internal/(decision|expr|policy)\.`)},
	{"The rest of the Runtime", regexp.MustCompile(`/internal/(lifecycle|store|ledger|replay|record|trace|call|wire|upstream/\w+)\.`)},
	{"HTTP", regexp.MustCompile(`^net/http\.`)},
	{"Go's scheduler, and the rest", regexp.MustCompile(``)},
}

const inWriter = "Of all that, in the one writer"

// profile runs the Runtime's own code in this program, under Go's profiler. The
// profiles are kept in dist/bench.
func profile(b *bench) error {
	kept := filepath.Join(b.root, "dist", "bench")
	if err := os.MkdirAll(kept, 0o755); err != nil {
		return err
	}
	_, shop, err := b.startOwn("shop")
	if err != nil {
		return err
	}
	var largest *installation
	var records int64
	for _, work := range []struct {
		name, policy, config string
		connections          int
	}{{"gateway", gatewayPolicy, shopConfig(shop), 64}, {"single", refundPolicy, "", 1}, {"decisions", refundPolicy, "", 64}} {
		in, err := b.install(work.policy, work.config)
		if err != nil {
			return err
		}
		in.profile = filepath.Join(kept, work.name+".prof")
		if records, err = in.serveAndLoad(b, work.connections); err != nil {
			return err
		}
		if err := b.addProfile(work.name, in.profile, records); err != nil {
			return err
		}
		largest = in
	}
	largest.profile = filepath.Join(b.scratch, "export.prof")
	if _, err := largest.run("ledger", "export", "--out", exportFile); err != nil {
		return err
	}
	for name, args := range map[string][]string{"verify": {"ledger", "verify", exportFile}, "replay": {"replay"}} {
		largest.profile = filepath.Join(kept, name+".prof")
		if _, err := largest.run(args...); err != nil {
			return err
		}
		if err := b.addProfile(name, largest.profile, records); err != nil {
			return err
		}
	}
	return nil
}

func (in *installation) serveAndLoad(b *bench, connections int) (replies int64, err error) {
	var t *target
	if in.config != "" {
		t, err = in.serveGateway(b)
	} else if err = in.serve(b); err == nil {
		t, err = in.signals("runtime")
	}
	if err != nil {
		return 0, err
	}
	_, err = t.load(connections, lasting(b.length*time.Duration(b.rounds)))
	in.stop()
	return t.sent.Load(), err
}

// addProfile adds each cost's microseconds for one unit of work.
func (b *bench) addProfile(name, path string, units int64) error {
	f, err := finish(exec.Command("go", "tool", "pprof", "-traces", path))
	if err != nil {
		return err
	}
	spent, err := attribute(string(f.out))
	for cost, d := range spent {
		b.add(name+"/"+cost, 1000*milliseconds(d)/float64(units))
	}
	return err
}

// attribute adds up the output of pprof -traces by cost.
func attribute(traces string) (map[string]time.Duration, error) {
	spent := map[string]time.Duration{}
	for _, stack := range regexp.MustCompile(`(?m)^-+\+-+$`).Split(traces, -1)[1:] {
		words := strings.Fields(stack)
		if len(words) == 0 {
			continue
		}
		d, err := time.ParseDuration(words[0])
		if err != nil {
			return nil, fmt.Errorf("reading a profile: %w", err)
		}
		spent[costs[slices.IndexFunc(costs, func(c cost) bool { return slices.ContainsFunc(words, c.frame.MatchString) })].name] += d
		if strings.Contains(stack, "store.(*Writer).") && !strings.Contains(stack, "store.(*Writer).Write\n") {
			spent[inWriter] += d
		}
	}
	return spent, nil
}
