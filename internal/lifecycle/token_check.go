package lifecycle

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

var errToken = refuse(CodeUnauthorized, "The token is unknown, expired or revoked. An admin can issue a new one with runtimeos token.")

// Authenticate returns whose token a secret is.
// It refuses an MCP client's access token, which a person allowed for /mcp alone.
func (rt *Runtime) Authenticate(ctx context.Context, secret string) (call.Caller, error) {
	if strings.HasPrefix(secret, accessPrefix) {
		return call.Caller{}, refuse(CodeUnauthorized, `An MCP client's access token works only at /mcp. For this route, an admin issues a token with "runtimeos token".`)
	}
	return rt.AuthenticateMCP(ctx, secret)
}

// AuthenticateMCP is Authenticate for /mcp, which also takes an MCP client's access token.
func (rt *Runtime) AuthenticateMCP(ctx context.Context, secret string) (call.Caller, error) {
	hash := tokenHash(rt.keys, secret)
	if c, ok := rt.callers.get(hash, rt.epoch(ctx)); ok && (c.expires.IsZero() || rt.now().Before(c.expires)) {
		return c.Caller, nil
	}
	var c cachedCaller
	err := rt.read(ctx, call.Caller{}, func(t *txn) error {
		token, expires := t.tokenOf(secret)
		if token == nil || token.Link || !t.inForce(token) {
			rt.failedSignIns.Add(1)
			return errToken
		}
		c.Caller = t.callerOf(token)
		c.expires, c.epoch = expires, t.Snapshot().Epoch
		return nil
	})
	if err != nil {
		return call.Caller{}, err
	}
	rt.callers.put(hash, c)
	return c.Caller, nil
}

// tokenOf returns the token that a secret stands for, or nil, and until when it does.
func (t *txn) tokenOf(secret string) (*store.Token, time.Time) {
	if strings.HasPrefix(secret, accessPrefix) {
		if token, until := t.unstamped(accessPrefix, secret); t.Now().Unix() < until {
			return token, time.Unix(until, 0)
		}
	} else if token := t.TokenByHash(tokenHash(t.keys, secret)); token != nil {
		return token, token.Expires
	}
	return nil, time.Time{}
}

func (t *txn) callerOf(token *store.Token) call.Caller {
	v := t.viewToken(token)
	if len(token.Events) > 0 {
		v.Role = roleSender
	}
	return call.Caller{
		Token: v.ID, Role: v.Role, Name: v.Name, Principal: v.Principal, Run: token.Run, OwnRuns: v.OwnRuns,
		IssuedBy: v.IssuedBy, Auth: v.Auth, Roles: v.Roles,
	}
}

// checkToken refuses a caller whose token has ended since it was authenticated.
func (t *txn) checkToken() error {
	if token := t.Token(t.who.Token); token == nil || !t.inForce(token) {
		return errToken
	}
	return nil
}

func (t *txn) inForce(token *store.Token) bool {
	return token.Live(t.Now()) && !t.revoked(token.ID) && (token.Run == "" || !t.Run(token.Run).Ended)
}

// revoked reports whether a token was revoked, or is a run's and its opener was.
func (t *txn) revoked(id string) bool {
	token := t.Token(id)
	return token != nil && (token.Revoked || token.Run != "" && t.revoked(token.By))
}

// recordSignIns writes one record for all the failed sign-ins since the last, so
// that a stranger cannot fill the ledger.
func (rt *Runtime) recordSignIns(ctx context.Context) error {
	count := rt.failedSignIns.Load()
	if count == 0 {
		return nil
	}
	err := rt.system(ctx, func(t *txn) error {
		t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindRefusal}, Terms: &record.Refusal{Of: "sign-in", Code: CodeUnauthorized, Count: count}})
		return nil
	})
	if err == nil {
		rt.failedSignIns.Add(-count)
	}
	return err
}

// maxCallers bounds the cache of authenticated tokens.
const maxCallers = 10000

// callerCache holds callers by the hash of their secret. An entry is good for one
// epoch of the store, and ending any token or run starts the next.
type callerCache struct {
	mu      sync.RWMutex
	callers map[string]cachedCaller
}

type cachedCaller struct {
	call.Caller
	expires time.Time
	epoch   int64
}

func (cc *callerCache) get(hash string, epoch int64) (cachedCaller, bool) {
	cc.mu.RLock()
	defer cc.mu.RUnlock()
	c, ok := cc.callers[hash]
	return c, ok && c.epoch == epoch
}

func (cc *callerCache) put(hash string, c cachedCaller) {
	cc.mu.Lock()
	defer cc.mu.Unlock()
	if cc.callers == nil || len(cc.callers) >= maxCallers {
		cc.callers = map[string]cachedCaller{}
	}
	cc.callers[hash] = c
}
