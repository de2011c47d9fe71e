package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	openTimeout = 10 * time.Second
	badToken    = refusal(`the Runtime does not accept the bridge's token: it is missing, wrong, expired or revoked. Set RUNTIMEOS_TOKEN to an agent's token from "runtimeos token".`)
	runEnded    = refusal("this agent's run has ended. The next call starts a new one.")
)

// tokens chooses the token that calls are made with: the agent's own, or that of
// a run opened for this process. The run is left open at exit, since ending it
// would void the Asks that still wait.
type tokens struct {
	b     *bridge
	agent string

	mu      sync.Mutex
	current string // "" until the Runtime has been asked
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// header returns a new header that carries the token.
func (t *tokens) header(ctx context.Context) (http.Header, error) {
	// The time runs while waiting for the lock, so that a hung Runtime delays no call twice.
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == "" {
		token, err := t.choose(ctx)
		if err != nil {
			return nil, err
		}
		t.current = token
	}
	return bearer(t.current), nil
}

func (t *tokens) choose(ctx context.Context) (string, error) {
	if t.agent == "" {
		return "", badToken
	}
	var me call.Caller
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, t.b.url+"/v1/me", nil)
	if err != nil {
		return "", err
	}
	req.Header = bearer(t.agent)
	resp, err := t.b.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if err := t.decode(resp, &me); err != nil {
		return "", err
	}
	if me.Role != call.RoleAgent || !me.OwnRuns || me.Run != "" {
		return t.agent, nil
	}

	var run view.Run
	opened, err := postOnce(ctx, t.b.client, t.b.url+"/v1/runs", bearer(t.agent), wire.Object{}.With("agent", wire.Quote(me.Name)).JSON())
	if err != nil {
		return "", err
	}
	defer opened.Body.Close()
	if err := t.decode(opened, &run); err != nil {
		return "", err
	}
	t.b.log.Printf("opened run %s", run.ID)
	return run.Token, nil
}

func (t *tokens) decode(resp *http.Response, into any) error {
	data, err := wire.ReadAll(resp.Body, 1<<20)
	if err != nil {
		return fmt.Errorf("reading its reply: %w", err)
	}
	switch detail := wire.AsObject(data).Text("detail"); {
	case resp.StatusCode == http.StatusUnauthorized:
		return badToken
	case resp.StatusCode/100 == 2 && json.Unmarshal(data, into) == nil:
		return nil
	case detail != "" && resp.StatusCode != http.StatusNotFound:
		return refusal("the bridge could not open its run: " + detail)
	}
	return t.b.unexpected(resp.StatusCode)
}

// refused notes that the Runtime no longer takes the token in h, and says why.
func (t *tokens) refused(h http.Header) error {
	sent := h.Get("Authorization")
	t.mu.Lock()
	defer t.mu.Unlock()
	if sent == "Bearer "+t.current {
		t.current = ""
	}
	if sent == "Bearer "+t.agent {
		return badToken
	}
	return runEnded
}
