// Package eval runs an agent on fixed cases, checks what it did, and compares it with
// a baseline. It reaches the Runtime as any client does, and changes no policy.
package eval

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

const (
	defaultParallel = 4
	defaultTimeout  = 5 * time.Minute
	defaultMaxDrop  = 0.05
)

// The most that a suite or a flag may ask for.
const (
	MaxParallel = 256
	MaxRepeats  = 1000
)

// Suite is a suite's file, with its defaults filled and its paths absolute.
type Suite struct {
	Name string
	// Config is served on a temporary store. Without one, the suite needs a live Runtime.
	Config string
	// Agent is the candidate, unless another is given. It may be nil.
	Agent    *Agent
	Services []Service
	// FreshPerCase gives each run its own Runtime and services, and not only each round.
	FreshPerCase      bool
	Repeats, Parallel int
	// MaxCost is in USD, for all the runs of both agents. Nil sets no cap.
	MaxCost *call.Decimal
	Gate    Gate
	Cases   []Case
	Queries []Query
}

// Gate is what a candidate must reach. Each is a share from 0 to 1.
type Gate struct {
	PassRate   *float64 `json:"pass_rate,omitempty"`
	LowerBound *float64 `json:"lower_bound,omitempty"`
	// MaxDrop is how far below the baseline it may fall, where chance could explain that.
	MaxDrop float64  `json:"max_drop"`
	NDCG    *float64 `json:"ndcg,omitempty"`
}

// Load reads a suite, the files of cases that it includes, and its agent.
// Mistakes are document.Problems.
func Load(path string) (*Suite, error) {
	root, err := parseFile(path)
	if err != nil {
		return nil, err
	}
	return readSuite(path, root)
}

func readSuite(path string, root *document.Node) (*Suite, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	root.Keys("name", "config", "agent", "services", "fresh", "repeats", "parallel", "max_cost", "gate", "each", "include", "cases", "queries")
	s := &Suite{
		Name:         strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		Config:       existing(root.Get("config"), dir),
		FreshPerCase: root.Get("fresh").Choice("round", "case") == "case",
		Repeats:      between(root.Get("repeats"), 1, MaxRepeats, 1),
		Parallel:     between(root.Get("parallel"), 1, MaxParallel, defaultParallel),
		Gate:         readGate(root.Get("gate")),
	}
	if name := root.Get("name").Text(); name != "" {
		s.Name = name
	}
	if n := root.Get("max_cost"); n != nil {
		if s.MaxCost = new(n.Decimal()); !n.Failed() && s.MaxCost.Sign() <= 0 {
			n.Errorf("max_cost must be more than 0; leave it out for no cap")
		}
	}
	for _, key := range []string{"services", "fresh"} {
		if n := root.Get(key); n != nil && root.Get("config") == nil {
			n.Key().Errorf("%s needs a config, which the eval then serves itself", key)
		}
	}
	for _, n := range root.Get("services").Items() {
		s.Services = append(s.Services, readService(n, dir))
	}
	var others document.Problems // Those of other files.
	if n := root.Get("agent"); n != nil && n.Kind() == document.Map {
		s.Agent = readCommandAgent(n, dir, "the suite's command")
	} else if file := existing(n, dir); file != "" {
		s.Agent, err = LoadAgent(beside(path, n.Text()))
		others = append(others, problemsOf(n, err)...)
	}
	cases := caseReader{dir: dir, each: root.Get("each").Keys(sharedKeys...), live: root.Get("config") == nil, seen: map[string]document.Position{}}
	s.Cases = cases.read(root.Get("cases"))
	for _, n := range root.Get("include").OneOrMore() {
		if existing(n, dir) == "" {
			continue
		}
		included, err := parseFile(beside(path, n.Text()))
		if err == nil {
			s.Cases = append(s.Cases, cases.read(included.Keys("cases").Require("cases"))...)
			err = included.Err()
		}
		others = append(others, problemsOf(n, err)...)
	}
	for _, n := range root.Get("queries").Items() {
		s.Queries = append(s.Queries, readQuery(n))
	}
	if s.Gate.NDCG != nil && len(s.Queries) == 0 {
		root.Get("gate").Get("ndcg").Key().Errorf("ndcg needs queries to score")
	}
	for _, key := range []string{"pass_rate", "lower_bound"} {
		if n := root.Get("gate").Get(key); n != nil && len(s.Queries) > 0 && len(s.Cases)+len(others) == 0 {
			n.Key().Errorf("%s counts cases, and there are none, so it could not fail; for queries, use ndcg", key)
		}
	}
	if len(s.Cases)+len(s.Queries)+len(others) == 0 && !root.Failed() {
		root.Errorf("the suite has nothing to run; give it cases or queries")
	}
	return s, append(root.Problems(), others...).Err()
}

func parseFile(path string) (*document.Node, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return document.Parse(path, data)
}

// problemsOf places the error of another file, unless it has places of its own.
func problemsOf(at *document.Node, err error) document.Problems {
	if problems, ok := errors.AsType[document.Problems](err); ok || err == nil {
		return problems
	}
	return document.Problems{at.Problem("%v", err)}
}

// beside resolves a name that a file holds, and keeps it as short as the file's own.
func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// existing returns the absolute path of the file that n names, or "".
func existing(n *document.Node, dir string) string {
	name := n.Text()
	if n == nil || n.Failed() {
		return ""
	}
	path := beside(filepath.Join(dir, "suite"), name)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		n.Errorf("there is no file %q; paths start at the suite's folder", name)
		return ""
	}
	return path
}

func between(n *document.Node, least, most, otherwise int) int {
	if n == nil {
		return otherwise
	}
	v := n.Int()
	if !n.Failed() && (v < least || v > most) {
		n.Errorf("%d is out of range; write a number from %d to %d", v, least, most)
	}
	return v
}

func readGate(n *document.Node) Gate {
	n.Keys("pass_rate", "lower_bound", "max_drop", "ndcg")
	g := Gate{PassRate: readShare(n.Get("pass_rate")), LowerBound: readShare(n.Get("lower_bound")), MaxDrop: defaultMaxDrop, NDCG: readShare(n.Get("ndcg"))}
	if drop := readShare(n.Get("max_drop")); drop != nil {
		g.MaxDrop = *drop
	}
	if g.LowerBound != nil && *g.LowerBound == 1 {
		n.Get("lower_bound").Errorf("no number of cases gives a lower bound of 100%%; for no failure, write pass_rate: 100%%")
	}
	return g
}

func readShare(n *document.Node) *float64 {
	text := n.Text()
	if n == nil || n.Failed() {
		return nil
	}
	share, err := ParseShare(text)
	if err != nil {
		n.Errorf("%v", err)
	}
	return &share
}

var sharePattern = lazy.Regexp(`^(\d*\.?\d+)[\s\x{a0}\x{202f}]*(%?)$`)

// ParseShare reads "90%" or "0.9". A bare 90 is an error, and not a guess.
func ParseShare(text string) (float64, error) {
	if m := sharePattern().FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		if m[2] != "" {
			m[1] += "e-2"
		}
		if share, err := strconv.ParseFloat(m[1], 64); err == nil && share <= 1 {
			return share, nil
		}
	}
	return 0, fmt.Errorf("%q is not a share; write it as 90%% or 0.9", text)
}
