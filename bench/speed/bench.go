package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// bench is one measure under way.
type bench struct {
	settings
	*result
	root    string // the checkout
	scratch string
	cleanup []func()
}

func take(s settings, root string, m measure) (*result, error) {
	b := &bench{settings: s, root: root, result: &result{
		Date: time.Now().UTC().Format(time.DateOnly), Machine: describeMachine(), Versions: map[string]string{}, Series: map[string]series{},
	}}
	dir, err := os.MkdirTemp(s.dir, "runtimeos-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if b.scratch, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	b.watchOthers()
	err = m.take(b)
	for _, end := range slices.Backward(b.cleanup) {
		end()
	}
	b.watchOthers()
	return b.result, err
}

// watchOthers notes how busy the machine is while the benchmark does nothing.
func (b *bench) watchOthers() {
	b.Others = max(b.Others, rounded(busyShare(sized(b.settings, 2*time.Second, 50*time.Millisecond))))
}

// folder makes a new folder that ends with the measure.
func (b *bench) folder(files map[string]string) (string, error) {
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return "", err
	}
	return dir, writeFiles(dir, files)
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// interleave gives each contender a turn in every round. The order rotates, so
// that none always follows the same neighbour.
func (b *bench) interleave(turns ...func() error) error {
	b.Rounds, b.Seconds = b.rounds, b.length.Seconds()
	for round := range b.rounds {
		progress("round %d of %d", round+1, b.rounds)
		for i := range turns {
			if err := turns[(round+i)%len(turns)](); err != nil {
				return err
			}
		}
	}
	return nil
}

// race warms the targets up, and then interleaves them at each number of connections.
// Its series are named TARGET/CONNECTIONS/FIGURE.
func (b *bench) race(targets []*target, connections []int, more ...func() error) error {
	for _, t := range targets {
		if _, err := t.load(slices.Max(connections), lasting(b.length/2)); err != nil {
			return err
		}
	}
	var turns []func() error
	for _, n := range connections {
		for _, t := range targets {
			turns = append(turns, func() error {
				s, err := t.load(n, lasting(b.length))
				b.addSample(fmt.Sprintf("%s/%d", t.name, n), s)
				return err
			})
		}
	}
	return b.interleave(append(turns, more...)...)
}

func (b *bench) addSample(prefix string, s sample) {
	b.add(prefix+"/rate", s.rate)
	b.add(prefix+"/p50_ms", milliseconds(s.p50))
	b.add(prefix+"/p99_ms", milliseconds(s.p99))
	b.add(prefix+"/cpu_us", 1000*milliseconds(s.cpu))
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func checkout() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout with `go env GOMOD`: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(module))), nil
}

// installed returns the path of a peer that a recipe of .ci/install has put in its cache.
func installed(recipe, path string) (string, error) {
	full, err := needs.Installed(recipe, path)
	if err != nil {
		return "", fmt.Errorf("%w, or leave the peers out with -peers=false", err)
	}
	return full, nil
}
