package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// CardPath is where an agent's card is, below its address.
const CardPath = "/.well-known/agent-card.json"

const maxCard = 1 << 20

// card is what an agent says of itself.
type card struct {
	members          wire.Object
	endpoint, tenant string
}

var plainVersion = regexp.MustCompile(`^[\w.+-]{1,40}$`)

// Summary returns what anyone may know of the agent: its version, and whether it streams.
func (u *Upstream) Summary() (version string, streams bool) {
	c := u.card.Load()
	if c == nil {
		return "unknown", false
	}
	return cmp.Or(plainVersion.FindString(c.members.Text("version")), "unknown"), c.members.Object("capabilities").True("streaming")
}

// readCard looks below the configured address, and then at the top of its host.
func (u *Upstream) readCard(ctx context.Context, o outbound.Options) (*card, error) {
	ctx, cancel := context.WithTimeout(ctx, u.cfg.Timeout)
	defer cancel()
	base, err := url.Parse(u.cfg.URL)
	if err != nil {
		return nil, errors.New("its url cannot be read")
	}
	paths := slices.Compact([]string{strings.TrimSuffix(base.Path, "/") + CardPath, CardPath})
	if strings.HasSuffix(base.Path, ".json") {
		paths = []string{base.Path}
	}
	o.Read = true
	var status int
	for _, path := range paths {
		var data []byte
		if status, data, err = u.get(ctx, onHost(base, &url.URL{Path: path}), o); err != nil {
			return nil, fmt.Errorf("reading its card: %w", err)
		}
		if members := wire.AsObject(u.client.ScrubJSON(data)); status == http.StatusOK && members.Get("name") != nil {
			return u.useCard(base, members, wire.AsObject(data))
		}
	}
	return nil, fmt.Errorf(`it has no agent card at %s (HTTP %d); give the agent's address as "url", or the card's own`, CardPath, status)
}

func (u *Upstream) get(ctx context.Context, address string, o outbound.Options) (int, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, errors.New("its address is not valid")
	}
	req.Header.Set(HeaderVersion, Version)
	resp, err := u.client.Do(req, o)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	data, err := wire.ReadAll(resp.Body, maxCard)
	if err != nil {
		return 0, nil, errors.New("it is cut short, or larger than 1 MiB")
	}
	return resp.StatusCode, data, nil
}

// useCard takes the endpoint from the card as it was sent, since a path may be a secret.
func (u *Upstream) useCard(base *url.URL, scrubbed, sent wire.Object) (*card, error) {
	for _, item := range wire.Items(sent.Get("supportedInterfaces")) {
		way := wire.AsObject(item)
		at, err := url.Parse(way.Text("url"))
		if err == nil && way.Text("protocolBinding") == "JSONRPC" && Speaks(way.Text("protocolVersion")) {
			c := &card{members: scrubbed, endpoint: onHost(base, at), tenant: way.Text("tenant")}
			u.card.Store(c)
			return c, nil
		}
	}
	return nil, errors.New("its card lists no JSONRPC interface for A2A 1.0, which is all that the gateway speaks")
}

// onHost keeps to the configured host, so that no card can send credentials elsewhere.
func onHost(base, at *url.URL) string {
	to := *base
	to.Path, to.RawPath, to.RawQuery = at.Path, at.RawPath, cmp.Or(base.RawQuery, at.RawQuery)
	return to.String()
}

// tool holds all of the card that a model may read, so that a change to it is held
// as a tool's is. Addresses, sign-in and signatures are the upstream's alone.
func (u *Upstream) tool(c *card) lifecycle.Tool {
	var skills []json.RawMessage
	for _, skill := range wire.Items(c.members.Get("skills")) {
		skills = append(skills, wire.AsObject(skill).Without("securityRequirements", "security").JSON())
	}
	shown := only(c.members, "name", "provider", "defaultInputModes", "defaultOutputModes").With("skills", wire.Array(skills)).
		With("capabilities", only(c.members.Object("capabilities"), "extensions").JSON())
	definition := wire.Object{}.With("name", wire.Quote(u.Action())).With("description", wire.Quote(c.members.Text("description"))).With("card", shown.JSON())
	return lifecycle.Tool{Action: u.Action(), Upstream: u.cfg.Name, Kind: "agent", Schema: json.RawMessage(messageSchema), Definition: definition.JSON()}
}

func only(o wire.Object, names ...string) wire.Object {
	return slices.DeleteFunc(slices.Clone(o), func(m wire.Member) bool { return !slices.Contains(names, m.Name) })
}
