package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/server"
)

type probed struct {
	tools  []lifecycle.Tool
	status int // of a knock, if there was one
	err    error
}

func (e *exam) checkUpstreams(ctx context.Context) {
	upstreams := e.config.Upstreams
	if len(upstreams) == 0 {
		e.ok("upstream", "There are none, so callers run their own calls.")
		e.checkTriggers(nil, true)
		return
	}
	results := make([]probed, len(upstreams))
	var probing sync.WaitGroup
	for i, u := range upstreams {
		probing.Go(func() {
			r := &results[i]
			if r.tools, r.err = server.Probe(ctx, e.config, u); r.err == nil && !slices.Contains([]string{config.TypeMCP, config.TypeMQTT, config.TypePeer}, u.Type) && u.URL != "" && !u.Credentials.Personal() {
				r.status, r.err = server.Knock(ctx, u)
			}
		})
	}
	probing.Wait()
	offered, complete := map[string]lifecycle.Tool{}, true
	for i, u := range upstreams {
		e.reportUpstream(u, results[i])
		complete = complete && (results[i].err == nil || len(results[i].tools) > 0)
		clashes := map[string][]string{}
		for _, tool := range results[i].tools {
			if first, taken := offered[tool.Action]; taken {
				clashes[first.Upstream] = append(clashes[first.Upstream], tool.Action)
			} else {
				tool.Upstream = u.Name
				offered[tool.Action] = tool
			}
		}
		for _, first := range slices.Sorted(maps.Keys(clashes)) {
			e.add("tools", Fail, fmt.Sprintf("%s and %s both offer %s.", first, u.Name, prose.Some(clashes[first])),
				fmt.Sprintf("Give one a prefix in the configuration, such as prefix: %s_", u.Name))
		}
	}
	if e.policy != nil {
		e.checkTools(offered, complete)
	}
	e.checkTriggers(offered, complete)
}

func (e *exam) reportUpstream(u config.Upstream, r probed) {
	fix := "Check that it is running and reachable from here, and its url and credentials in the configuration."
	if u.Command != "" {
		fix = "Run its command by hand, as the server's user, and check its command, args and env in the configuration."
	}
	switch {
	case u.Credentials.Personal() && (u.Type == config.TypeMCP || r.err == nil):
		e.add("upstream", Skip, u.Name+" is called with each person's own account, so only the console's Upstreams page can say how it is.", "")
	case errors.Is(r.err, context.DeadlineExceeded):
		e.add("upstream", Fail, fmt.Sprintf("%s did not answer within %s.", u.Name, e.Patience), fix+" If it is only slow to start, raise --timeout.")
	case r.err != nil:
		e.add("upstream", Fail, u.Name+": "+strings.TrimPrefix(sentence(r.err), fmt.Sprintf("upstream %q: ", u.Name)), fix)
	case r.status == http.StatusUnauthorized:
		e.add("upstream", Warn, u.Name+" answers HTTP 401 at its url, so it may not accept its credentials.", "Check its headers, oauth or credential in the configuration.")
	case r.status >= http.StatusBadGateway && r.status <= http.StatusGatewayTimeout:
		e.add("upstream", Fail, fmt.Sprintf("%s answers HTTP %d at its url.", u.Name, r.status), fix)
	default:
		e.ok("upstream", "%s (%s) answers, and offers %s.", u.Name, u.Type, prose.Count(len(r.tools), "action"))
	}
	if at, err := url.Parse(u.URL); err == nil && at.Scheme == "http" && !config.Loopback(at.Hostname()) && len(u.Secrets) > 0 {
		e.add("upstream", Warn, u.Name+" is sent its credentials over plain HTTP.", "Use an https:// url, unless the network between is trusted.")
	} else if err == nil && at.Scheme == "mqtt" && !config.Loopback(at.Hostname()) {
		e.add("upstream", Warn, u.Name+" is reached without TLS, so its commands and readings can be read and forged on the way.", "Use an mqtts:// url, unless the network between is trusted.")
	}
}

// checkTools holds the policy against what is offered. Unless every upstream has
// answered, the absence of an action shows nothing.
func (e *exam) checkTools(offered map[string]lifecycle.Tool, complete bool) {
	before, names := len(e.findings), slices.Sorted(maps.Keys(offered))
	used := map[*policy.Action]bool{}
	var undeclared, spare []string
	var declared []lifecycle.Tool
	for _, name := range names {
		action, err := e.policy.Action(name)
		if errors.Is(err, policy.ErrAmbiguous) {
			e.add("tools", Fail, fmt.Sprintf("Every call of %s is stopped: %s", name, sentence(err)), "Declare it by its own name under actions.")
		} else if err == nil {
			used[action], declared = true, append(declared, offered[name])
		} else if spare = append(spare, name); offered[name].Kind == "" || name == offered[name].Upstream {
			undeclared = append(undeclared, name)
		}
	}
	e.checkArguments(declared, complete)
	if len(undeclared) > 0 {
		e.add("tools", Warn, "The policy does not declare "+prose.Some(undeclared)+", so agents can neither see nor call them.", "If they should, add them under actions.")
	}
	if !complete {
		e.add("tools", Skip, "Actions that no upstream offers are not looked for until every upstream answers.", "")
		return
	}
	var unserved []string
	for _, action := range e.policy.Actions {
		// A centre and its sites share a policy, and each has only its own upstreams.
		status, unless := Fail, ""
		if len(e.policy.Sites) > 0 && !used[action] {
			status, unless = Warn, " That is right if no agent takes "+action.Name+" here."
		}
		for _, fact := range action.Facts {
			if _, ok := offered[fact.Action]; fact.Source == policy.FromCall && !ok {
				e.add("tools", status, fmt.Sprintf("%s: the fact %q of %s calls %s, which no upstream offers, so it is always absent.", fact.Pos, fact.Name, action.Name, fact.Action),
					cmp.Or(didYouMean(fact.Action, names), "Add the upstream that has it, or check the upstreams' prefixes.")+unless)
			}
		}
		if action.Name == "*" { // It is there for whatever may come.
			continue
		}
		if fix := didYouMean(action.Name, spare); !used[action] && fix != "" {
			e.add("tools", Warn, fmt.Sprintf("%s: no upstream offers %s.", action.Pos, action.Name), fix)
		} else if !used[action] {
			unserved = append(unserved, action.Name)
		}
	}
	if len(unserved) > 0 {
		e.add("tools", Warn, "No upstream offers "+prose.Some(unserved)+", so the gateway cannot run them.",
			"That is right if your own service redeems their permits. Otherwise check the names, and the upstreams' prefixes.")
	}
	for _, name := range e.policy.NamesUnderGlobs() {
		if _, ok := offered[name]; !ok {
			e.add("tools", Warn, "A rule, a limit or a boundary names "+name+", which only a glob declares and no upstream offers.",
				cmp.Or(didYouMean(name, names), "Correct it, unless it is a tool that a hook or your own service proposes."))
		}
	}
	if len(e.findings) == before {
		e.ok("tools", "The policy and the upstreams agree on %s.", prose.Count(len(used), "action"))
	}
}

func didYouMean(name string, known []string) string {
	if near := document.Suggest(name, known); near != "" {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	return ""
}

// sentence ends an error's text with one full stop.
func sentence(err error) string {
	return strings.TrimSuffix(prose.OneLine(err.Error()), ".") + "."
}
