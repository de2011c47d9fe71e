package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/upstream/mcp"
)

const (
	// discoverWithin leaves time for a server that installs itself at its first start.
	discoverWithin = 60 * time.Second
	discoverAtOnce = 8
)

// Tool is a server's tool, and the effect that the policy gives it.
type Tool struct {
	Name   string        `json:"name"` // without its server's prefix
	Effect policy.Effect `json:"effect"`
}

// discover asks each server for its tools, and gives a prefix to any whose tools clash.
func (p *Project) discover(ctx context.Context) error {
	var all errgroup.Group
	all.SetLimit(discoverAtOnce)
	for _, s := range p.Servers {
		s.credentials = s.seemsSecret()
		if s.State == "" {
			all.Go(func() error { return p.connect(ctx, s) })
		}
	}
	if err := errors.Join(all.Wait(), ctx.Err()); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, s := range p.Servers {
		clashes := func(t Tool) bool { return taken[s.Prefix+t.Name] }
		for n := 1; slices.ContainsFunc(s.Tools, clashes); n++ {
			if s.Prefix = s.Upstream + "_"; n > 1 {
				s.Prefix = fmt.Sprintf("%s%d_", s.Upstream, n)
			}
		}
		for _, t := range s.Tools {
			taken[s.Prefix+t.Name] = true
		}
	}
	return nil
}

// connect sets a server's state. Its error is the folder's fault, not the server's.
func (p *Project) connect(ctx context.Context, s *Server) error {
	upstream, err := p.load(s)
	var problems document.Problems
	if errors.As(err, &problems) {
		s.give(Commented, strings.TrimSuffix(problems[0].Message, ", or write $${ for a plain ${"))
		return nil
	}
	if err != nil {
		return err
	}
	s.exposesKeys = p.holdsKeys(upstream)

	ctx, cancel := context.WithTimeout(ctx, discoverWithin)
	defer cancel()
	tools, err := mcp.Discover(ctx, upstream)
	if err != nil {
		s.give(Unreachable, err.Error())
		return nil
	}
	s.State = Imported
	for _, t := range tools {
		if t.Kind != "" {
			s.reads = append(s.reads, t)
		} else {
			s.Tools = append(s.Tools, Tool{t.Action, effectOf(t)})
		}
	}
	slices.SortFunc(s.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// give sets a state, and its reason as one line that does not name the server again.
func (s *Server) give(state State, why string) {
	why = strings.TrimPrefix(why, fmt.Sprintf("upstream %q: ", s.Upstream))
	s.State, s.Why = state, prose.OneLine(why)
}

// load reads a server back as serve will, from a private file in the same folder.
func (p *Project) load(s *Server) (config.Upstream, error) {
	f, err := os.CreateTemp(p.dir, ".runtimeos-*.yaml")
	if err != nil {
		return config.Upstream{}, err
	}
	defer func() { _ = os.Remove(f.Name()) }() // Only its owner can read it.
	_, err = f.WriteString("upstreams:\n" + s.yaml())
	if err = errors.Join(err, f.Close()); err != nil {
		return config.Upstream{}, err
	}
	cfg, err := config.Load(f.Name())
	if err != nil {
		return config.Upstream{}, err
	}
	return cfg.Upstreams[0], nil
}

// holdsKeys reports whether an upstream is given a folder with the keys in it.
func (p *Project) holdsKeys(u config.Upstream) bool {
	return slices.ContainsFunc(u.Args, func(arg string) bool {
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(arg, "~") {
			arg = home + arg[1:]
		} else if arg != "" && !filepath.IsAbs(arg) {
			arg = filepath.Join(u.Dir, arg)
		}
		inside, err := filepath.Rel(arg, filepath.Join(p.dir, p.keys))
		return err == nil && filepath.IsLocal(inside)
	})
}

var (
	secretWord = lazy.Regexp(`(?i)token|secret|passw|credential|key|auth|://[^/]*@|\?\w+=`)
	deleteWord = lazy.Regexp(`(?i)(^|[_.-])(delete|remove|drop|destroy|purge)`)
)

// seemsSecret errs towards yes: any value under env or headers may be a credential.
func (s *Server) seemsSecret() bool {
	written := func(p pair) bool { return p.value != "" && !strings.Contains(p.value, "${") }
	return slices.ContainsFunc(slices.Concat(s.env, s.headers), written) ||
		secretWord().MatchString(strings.Join(append([]string{s.url}, s.args...), " "))
}

// effectOf goes by a tool's annotations. Only a tool that says it is read-only,
// and does not say that it reaches the open world, is a read.
func effectOf(t lifecycle.Tool) policy.Effect {
	// A map matches keys exactly, and a hint of the wrong type is no hint.
	var definition struct{ Annotations map[string]any }
	if json.Unmarshal(t.Definition, &definition) != nil {
		return policy.Execute
	}
	switch hints := definition.Annotations; {
	case hints["destructiveHint"] == true && hints["readOnlyHint"] != true && deleteWord().MatchString(t.Action):
		return policy.Delete
	case hints["openWorldHint"] == true:
		return policy.Send
	case hints["readOnlyHint"] == true:
		return policy.Read
	case hints["destructiveHint"] == true:
		return policy.Update
	case hints["destructiveHint"] == false:
		return policy.Create
	}
	return policy.Execute
}
