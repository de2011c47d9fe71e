// Package doctor examines an installation, whether or not it is being served. It
// changes nothing, and each finding says how to mend it.
package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Status is how a check came out.
type Status string

// The statuses. Only Fail means that something does not work, or is not safe.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// Finding is the result of one check.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Detail is lines to show as they are, such as a file's mistakes.
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// checks are in the order of the report.
var checks = []string{"config", "policy", "upstream", "tools", "triggers", "keys", "store", "disk", "replication", "clock", "tls", "traces", "witness", "site", "server"}

// Options say what to examine.
type Options struct {
	Config string // the file's path
	// Server returns where the server should answer, and how to trust it.
	Server func() (address string, trust *tls.Config, err error)
	// Remote says that the user named that address, so a server is expected there.
	Remote bool
	// Patience is how long each upstream, database and server may take.
	Patience time.Duration
}

// exam is one run of all the checks.
type exam struct {
	Options
	config *config.Config // nil if it cannot be read
	policy *policy.Policy // nil if it does not load
	site   string         // the name in its lease, or "" at a centre

	findings []Finding
}

func (e *exam) add(check string, status Status, message, fix string) {
	e.findings = append(e.findings, Finding{Check: check, Status: status, Message: message, Fix: fix})
}

func (e *exam) ok(check, format string, args ...any) {
	e.add(check, OK, fmt.Sprintf(format, args...), "")
}

// Run makes every check that it can. Those that wait on something do so together.
func Run(ctx context.Context, o Options) []Finding {
	e := &exam{Options: o}
	whole := e.checkConfig()
	ctx, cancel := context.WithTimeout(ctx, o.Patience)
	defer cancel()
	groups := []func(*exam, context.Context){(*exam).checkServer, (*exam).checkTraces}
	if e.config != nil {
		if e.config.Edge == nil {
			e.checkPolicy()
		} else {
			e.checkLeasedPolicy(ctx)
		}
		groups = append(groups, (*exam).checkStorage, (*exam).checkTLS, (*exam).checkCentre)
	}
	if whole {
		groups = append(groups, (*exam).checkUpstreams)
	}
	parts := make([]exam, len(groups))
	var running sync.WaitGroup
	for i, check := range groups {
		parts[i] = exam{Options: o, config: e.config, policy: e.policy, site: e.site}
		running.Go(func() { check(&parts[i], ctx) })
	}
	running.Wait()
	for _, part := range parts {
		e.findings = append(e.findings, part.findings...)
	}
	slices.SortStableFunc(e.findings, func(a, b Finding) int { return slices.Index(checks, a.Check) - slices.Index(checks, b.Check) })
	return e.findings
}

// checkConfig reports whether all of the file loads. A mistake among the upstreams,
// such as a variable that this shell lacks, still leaves the rest to be checked.
func (e *exam) checkConfig() (whole bool) {
	var err error
	switch e.config, err = config.Load(e.Config); {
	case err == nil:
		e.ok("config", "%s loads.", e.Config)
		return true
	case errors.Is(err, fs.ErrNotExist) && e.Remote:
		e.add("config", Skip, "There is no "+e.Config+" here, so only the server is checked.", "Run this on the server's machine, with --config, for the rest.")
		return false
	case errors.Is(err, fs.ErrNotExist):
		e.add("config", Fail, "There is no "+e.Config+".", "Name the configuration with --config, or write one with `runtimeos init`.")
		return false
	}
	e.findings = append(e.findings, Finding{
		Check: "config", Status: Fail, Message: e.Config + " does not load.", Detail: err.Error(),
		Fix: "Mend those lines. Run this with the server's environment, if the file names variables.",
	})
	if e.config, err = config.Locate(e.Config); err == nil {
		e.add("upstream", Skip, "Upstreams are not checked until the configuration loads.", "")
	} else {
		e.add("config", Skip, "The policy, upstreams, keys and store are not checked until it loads.", "")
	}
	return false
}

func (e *exam) checkPolicy() {
	var err error
	switch e.policy, err = policy.Load(e.config.Policy); {
	case err != nil:
		e.findings = append(e.findings, Finding{
			Check: "policy", Status: Fail, Message: "The policy does not load, so a server would not start.", Detail: err.Error(),
			Fix: "Mend it, or point `policy` in the configuration at the right file. A running server keeps its last good policy.",
		})
	case len(e.policy.Warnings) > 0:
		f := Finding{Check: "policy", Status: Warn, Message: "The policy loads, with warnings.", Fix: "Mend those lines; `runtimeos check` shows them too."}
		for _, w := range e.policy.Warnings {
			f.Detail += w.Pos.String() + ": " + w.Message + "\n"
		}
		e.findings = append(e.findings, f)
	default:
		e.ok("policy", "%s loads.", e.config.Policy)
	}
}
