package lifecycle

import (
	"cmp"
	"context"
	"crypto/hmac"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// A client that a person allows gets one agent token, whose own secret nobody ever
// has. Its access tokens are short-lived names for that token, so a refresh changes
// nothing that hangs on it: the run, its taint, and its waiting Asks.
const (
	authClient    = "oauth"
	clientKind    = "client"
	accessPrefix  = secretPrefix + "access."
	refreshPrefix = secretPrefix + "refresh."
	accessLife    = 15 * time.Minute
	// refreshGrace lets a client that lost an answer, or asked twice at once, ask again.
	refreshGrace = 30 * time.Second
)

var errRefresh = refuse(CodeUnauthorized, "The refresh token is unknown, used, expired or revoked. Sign in again.")

// Client is an MCP client that a person has allowed to act as an agent.
type Client struct {
	Token       string // the id of its agent token
	ID          string // its OAuth client id
	Name, Place string // what it calls itself, and where its code was sent
	Agent       string
	Person      string
	Roles       []string // that the provider gave the person then

	Created, Refreshed, Expires time.Time
	Generation                  int64 // of its refresh token
}

func (c Client) slot() Slot { return Slot{c.Person, clientKind, c.Token} }

// ClientTokens are what a client holds.
type ClientTokens struct {
	Token           string // the id that both stand for
	Access, Refresh string
	Life            time.Duration // of Access
}

// AgentOwners returns each agent's owner, by the agent's name.
func (rt *Runtime) AgentOwners() map[string]string {
	owners := map[string]string{}
	for agent := range maps.Values(rt.store.Snapshot().Policy.Agents) {
		owners[agent.Name] = agent.Owner
	}
	return owners
}

// AllowClient issues a client's token in the name of a person's session, which must
// still be in force. Whoever calls it has established that they may act through the agent.
func (rt *Runtime) AllowClient(ctx context.Context, who call.Caller, c Client, ttl time.Duration) (tokens ClientTokens, err error) {
	if err := allow(who, "allow a client", call.RolePerson); err != nil {
		return tokens, err
	}
	secretOf := rt.secrets(context.Background())
	err = rt.write(ctx, who, func(t *txn) error {
		if _, err := t.agent(c.Agent); err != nil {
			return err
		}
		c.Token, c.Person, c.Roles = record.TokenID.New(t.Now(), t.Size()), who.Name, who.Roles
		c.Created, c.Refreshed, c.Expires = t.Now(), t.Now(), t.Now().Add(ttl)
		t.add(record.Record{
			Leaf:  ledger.Leaf{Kind: ledger.KindToken, ID: c.Token},
			Terms: &record.Token{Role: call.RoleAgent, Hash: tokenHash(t.keys, secretOf(c.Token)), Auth: authClient, Expires: c.Expires},
			Body:  &record.TokenBody{Name: c.Agent, Principal: c.Person, Client: c.Name + " at " + cmp.Or(c.Place, "their computer")},
		})
		tokens = t.clientTokens(c)
		return Vault{t}.Put(c.slot(), c, c.Expires)
	})
	return tokens, err
}

func (t *txn) clientTokens(c Client) ClientTokens {
	expires := policy.Earliest(t.Now().Add(accessLife), c.Expires)
	return ClientTokens{
		Token: c.Token, Life: expires.Sub(t.Now()),
		Access: t.stamped(accessPrefix, c.Token, expires.Unix()), Refresh: t.stamped(refreshPrefix, c.Token, c.Generation),
	}
}

// stamped makes a secret that names a token and a number.
func (t *txn) stamped(prefix, id string, n int64) string {
	text := prefix + id + "." + strconv.FormatInt(n, 10)
	return text + "." + t.keys.Hash("client token", text)
}

// unstamped returns the token in force that a stamped secret names, or nil.
func (t *txn) unstamped(prefix, secret string) (*store.Token, int64) {
	parts := strings.SplitN(strings.TrimPrefix(secret, prefix), ".", 3)
	if len(parts) != 3 {
		return nil, 0
	}
	n, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil || !hmac.Equal([]byte(secret), []byte(t.stamped(prefix, parts[0], n))) {
		return nil, 0
	}
	if token := t.Token(parts[0]); token != nil && token.Auth == authClient && t.inForce(token) {
		return token, n
	}
	return nil, 0
}

// RefreshClient trades a refresh token for the next. One that was already traded has
// been copied, so it ends the client's token. So does a client that allowed refuses.
func (rt *Runtime) RefreshClient(ctx context.Context, secret, clientID string, allowed func(Client) bool) (tokens ClientTokens, err error) {
	// A stranger's guess must not cost a turn with the writer.
	if _, err := rt.clientToken(ctx, secret); err != nil {
		return tokens, err
	}
	var refused error
	err = rt.system(ctx, func(t *txn) error {
		refused = errRefresh
		var c Client
		token, generation := t.unstamped(refreshPrefix, secret)
		if token == nil || !(Vault{t}).Get(Slot{t.callerOf(token).Principal, clientKind, token.ID}, &c) || c.ID != clientID {
			return nil
		}
		switch {
		case !allowed(c):
			t.endClient(c, "Its person may no longer act through this agent.")
		case generation == c.Generation:
			c.Generation, c.Refreshed = c.Generation+1, t.Now()
			tokens, refused = t.clientTokens(c), nil
			return Vault{t}.Put(c.slot(), c, c.Expires)
		case generation == c.Generation-1 && t.Now().Sub(c.Refreshed) < refreshGrace:
			tokens, refused = t.clientTokens(c), nil
		default:
			t.endClient(c, "A refresh token was used twice, so it may have been stolen.")
		}
		return nil
	})
	if err != nil {
		return ClientTokens{}, err
	}
	return tokens, refused
}

// clientToken returns the id of the token that a refresh token or a live access token names.
func (rt *Runtime) clientToken(ctx context.Context, secret string) (id string, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		token, _ := t.unstamped(refreshPrefix, secret)
		if token == nil && strings.HasPrefix(secret, accessPrefix) {
			token, _ = t.tokenOf(secret)
		}
		if token == nil {
			rt.failedSignIns.Add(1)
			return errRefresh
		}
		id = token.ID
		return nil
	})
	return id, err
}

func (t *txn) endClient(c Client, reason string) {
	t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindEnd, ID: c.Token}, Body: &record.Note{By: t.who.Name, Reason: reason}})
	t.stopVoided()
	Vault{t}.Delete(c.slot())
}

// SignOutClient ends the token that one of a client's own secrets stands for.
func (rt *Runtime) SignOutClient(ctx context.Context, secret string) error {
	id, err := rt.clientToken(ctx, secret)
	if err != nil {
		return err
	}
	return rt.EndClient(ctx, id, "The client signed out.")
}

// EndClient ends a client's token on the Runtime's own authority, if it is in force.
func (rt *Runtime) EndClient(ctx context.Context, id, reason string) error {
	return rt.system(ctx, func(t *txn) error {
		if token := t.Token(id); token != nil && token.Auth == authClient && t.inForce(token) {
			t.endClient(Client{Token: id, Person: t.callerOf(token).Principal}, reason)
		}
		return nil
	})
}

// Clients lists the clients that act for a person, newest first.
func (rt *Runtime) Clients(ctx context.Context, who call.Caller) (clients []Client, err error) {
	if err := allow(who, "list their clients", call.RolePerson); err != nil {
		return nil, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		clients = nil
		for id := range t.SealedNames(t.personHash(who.Name), clientKind) {
			if c, ok := t.ownClient(id); ok {
				clients = append(clients, c)
			}
		}
		return nil
	})
	slices.Reverse(clients)
	return clients, err
}

func (t *txn) ownClient(id string) (c Client, ok bool) {
	token := t.Token(id)
	ok = token != nil && t.inForce(token) && Vault{t}.Get(Slot{t.who.Name, clientKind, id}, &c)
	return c, ok
}

// RevokeClient ends one of a person's own clients, with its waiting Asks and permits.
func (rt *Runtime) RevokeClient(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "revoke their clients", call.RolePerson); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		c, ok := t.ownClient(id)
		if !ok {
			return notFound("client", id)
		}
		t.endClient(c, "")
		return nil
	})
}
