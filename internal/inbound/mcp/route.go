package mcp

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/yosida95/uritemplate/v3"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// codeNoResource is how the revisions with sessions say that there is no such resource.
const codeNoResource = -32002

// promptOwner returns the upstream that lists a prompt.
func (h *handler) promptOwner(ctx context.Context, req *request, name string) (string, *reply) {
	all := h.stocks(ctx, req.who, wire.ListPrompts, slices.Sorted(maps.Keys(h.upstreams)))
	owners := those(all, func(s stock) bool { return slices.Contains(s.keys, name) })
	if len(owners) == 0 {
		return "", new(req.refuse(jsonrpc.CodeInvalidParams, "There is no prompt %q. Use a name from prompts/list.%s", call.Shorten(name, 100), someAreDown(all)))
	}
	return h.choose(req, wire.KindPrompts, owners, "An operator must give one a prefix in the config")
}

// resourceOwner returns the upstream that a URI or a template belongs to. All are
// asked, and not only those that the agent may read, so that none gets another's.
func (h *handler) resourceOwner(ctx context.Context, req *request, uri string) (string, *reply) {
	names, granted := slices.Sorted(maps.Keys(h.upstreams)), h.granted(req.who, wire.KindResources)
	if len(names) == 1 && len(granted) == 1 && req.meta.Get(metaUpstream) == nil {
		return names[0], nil
	}
	templates := h.stocks(ctx, req.who, wire.ListTemplates, names)
	all := h.stocks(ctx, req.who, wire.ListResources, names)
	for i := range all {
		all[i].keys, all[i].known = append(all[i].keys, templates[i].keys...), all[i].known && templates[i].known
	}
	owners := those(all, func(s stock) bool { return slices.Contains(s.keys, uri) })
	if len(owners) == 0 {
		owners = those(templates, func(s stock) bool { return slices.ContainsFunc(s.keys, func(t string) bool { return fits(t, uri) }) })
	}
	if len(owners) > 0 {
		return h.choose(req, wire.KindResources, owners, "An operator must grant this agent the resources of only one")
	}

	// A tool's result may link to a resource that no list has. It is sent only where
	// no other upstream could be meant, and one whose list is unknown always could.
	if named := req.meta.Text(metaUpstream); slices.Contains(granted, named) {
		return named, nil
	}
	scheme, _, _ := strings.Cut(uri, ":")
	alike := func(s stock) bool {
		return slices.ContainsFunc(s.keys, func(key string) bool { return strings.HasPrefix(key, scheme+":") })
	}
	owners = those(all, func(s stock) bool { return !s.known || alike(s) })
	if !slices.ContainsFunc(all, alike) {
		owners = those(all, func(s stock) bool { return !s.known || len(s.keys) > 0 || slices.Contains(granted, s.upstream) })
	}
	if len(owners) == 1 && slices.Contains(granted, owners[0]) {
		return owners[0], nil
	}
	code := codeNoResource
	if req.stateless {
		code = jsonrpc.CodeInvalidParams
	}
	r := req.refuse(code, "There is no resource %q. Use a URI from resources/list or from a template.%s", call.Shorten(uri, 200), someAreDown(all))
	r.message.Error = wire.AsObject(r.message.Error).With("data", wire.Object{}.With("uri", wire.Quote(uri)).JSON()).JSON()
	return "", &r
}

func fits(template, uri string) bool {
	t, err := uritemplate.New(template)
	return err == nil && t.Regexp().MatchString(uri)
}

func those(all []stock, claims func(stock) bool) (upstreams []string) {
	for _, s := range all {
		if claims(s) {
			upstreams = append(upstreams, s.upstream)
		}
	}
	return upstreams
}

func someAreDown(all []stock) string {
	if slices.ContainsFunc(all, func(s stock) bool { return !s.known }) {
		return " A server that may have it cannot be reached now."
	}
	return ""
}

// choose picks among the upstreams that list one name, and never guesses.
func (h *handler) choose(req *request, kind string, owners []string, fix string) (string, *reply) {
	if named := req.meta.Text(metaUpstream); named != "" {
		if !slices.Contains(owners, named) {
			return "", new(req.refuse(jsonrpc.CodeInvalidParams, "Not run: %q, which %s names, does not list this.", call.Shorten(named, 64), metaUpstream))
		}
		return named, nil
	}
	granted := slices.DeleteFunc(h.granted(req.who, kind), func(name string) bool { return !slices.Contains(owners, name) })
	switch len(granted) {
	case 0:
		return owners[0], nil // It will be stopped, on record.
	case 1:
		return granted[0], nil
	}
	return "", new(req.refuse(jsonrpc.CodeInvalidParams, "Not run: %s each offer this. %s, or the client can name one in _meta as %q.",
		strings.Join(granted, " and "), fix, metaUpstream))
}
