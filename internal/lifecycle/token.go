package lifecycle

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// secretPrefix lets secret scanners recognise a token.
const secretPrefix = "rto_"

// TokenRequest describes a token to issue. A zero TTL never expires.
type TokenRequest struct {
	Role      call.Role
	Name      string
	Principal string
	OwnRuns   bool
	TTL       time.Duration
	// Events makes an app's token one that can only send events, of these types.
	Events []string
	// Key is the public key of a peer's ledger, under which its every call must be signed.
	Key string

	// These are set only by a sign-in.
	auth  string
	roles []string
	link  bool
}

func (r TokenRequest) check() error {
	switch {
	case !slices.Contains(call.Roles, r.Role):
		return refuse(CodeInvalid, "role must be %s.", either(call.Roles))
	case r.Name == "" && (r.Role == call.RoleAgent || r.Role == call.RolePerson):
		return refuse(CodeInvalid, "name is missing; give the %s's id in the policy.", r.Role)
	case r.OwnRuns && r.Role != call.RoleAgent:
		return refuse(CodeInvalid, "own_runs is only for the role agent.")
	case r.Principal != "" && r.Role != call.RoleAgent && r.Role != call.RoleApp:
		return refuse(CodeInvalid, "principal is only for the roles agent and app.")
	case len(r.Events) > 0 && r.Role != call.RoleApp:
		return refuse(CodeInvalid, "events is only for the role app.")
	case r.Events != nil && len(r.Events) == 0, slices.Contains(r.Events, ""), len(r.Events) > 64, len(strings.Join(r.Events, "")) > 4096:
		return refuse(CodeInvalid, "events must list 1 to 64 event types or globs, as in oven.*, in at most 4 KiB.")
	case r.TTL < 0:
		return refuse(CodeInvalid, "ttl cannot be negative.")
	}
	return checkNames("name", r.Name, "principal", r.Principal)
}

// IssueToken issues a token. Only a keyed hash of its secret is recorded.
func (rt *Runtime) IssueToken(ctx context.Context, who call.Caller, r TokenRequest) (v view.Token, err error) {
	if err := cmp.Or(allow(who, "issue tokens", call.RoleAdmin), r.check(), r.checkKey(rt.Origin())); err != nil {
		return v, err
	}
	r.Name = cmp.Or(r.Name, string(r.Role))
	secretOf := rt.secrets(ctx)
	id, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		var expires time.Time
		if r.TTL > 0 {
			expires = t.Now().Add(r.TTL)
		}
		return t.issueToken(r, "", expires, secretOf), nil
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error { v = t.viewToken(t.Token(id)); return nil })
	v.Token = secretOf(id)
	return v, err
}

// secrets returns how to make the secret of a token from its id. With an idempotency
// key it is derived, so that a repeat gets the same secret although none is stored.
func (rt *Runtime) secrets(ctx context.Context) func(id string) string {
	seed := rand.Text()
	if r, ok := ctx.Value(requestKey{}).(request); ok {
		seed = r.key
	}
	return func(id string) string { return rt.secret(id, seed) }
}

func (rt *Runtime) secret(id, seed string) string {
	return secretPrefix + base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(rt.keys.Secret("token", id, seed)[:25])
}

func (t *txn) issueToken(r TokenRequest, run string, expires time.Time, secretOf func(id string) string) string {
	id := record.TokenID.New(t.Now(), t.Size())
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindToken, ID: id, Run: run},
		Terms: &record.Token{Role: r.Role, Hash: tokenHash(t.keys, secretOf(id)), OwnRuns: r.OwnRuns, Auth: r.auth, Link: r.link, Events: r.Events, Key: r.Key, Expires: expires},
		Body:  &record.TokenBody{Name: r.Name, Principal: r.Principal, Roles: r.roles},
	})
	return id
}

func (t *txn) viewToken(token *store.Token) view.Token {
	body := store.Body[record.TokenBody](t.Tx, token.Index)
	return view.Token{
		ID: token.ID, Role: token.Role, Name: body.Name, Principal: body.Principal, OwnRuns: token.OwnRuns,
		Events: token.Events, Key: token.Key, Auth: token.Auth, Roles: body.Roles, IssuedBy: token.By, Created: token.At, Expires: token.Expires,
	}
}

// Tokens lists the tokens in force, newest first. A run's token is listed as its run.
func (rt *Runtime) Tokens(ctx context.Context, who call.Caller, p Paging) (page view.Page[view.Token], err error) {
	if err := allow(who, "list tokens", call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		page = paginate(p, t.Tokens(p.Cursor), func(token *store.Token) (view.Token, string, bool) {
			if token.Run != "" || !token.Live(t.Now()) {
				return view.Token{}, "", false
			}
			return t.viewToken(token), token.ID, true
		})
		return nil
	})
	return page, err
}

// RevokeToken ends a token, with the runs that it opened, its waiting Asks, its
// permits and its delegations.
func (rt *Runtime) RevokeToken(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "revoke tokens", call.RoleAdmin); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		token := t.Token(id)
		if token == nil {
			return notFound("token", id)
		}
		if !token.Revoked {
			t.revoke(id)
		}
		return nil
	})
}

// ensureAdmin makes the admin's secret work: the one given, or else the one in the
// keys folder. That is saved before it is recorded, so a crash between loses nothing.
// Replicas take turns under the ledger's lock, and none undoes what another did.
func (rt *Runtime) ensureAdmin(ctx context.Context, given string) error {
	return rt.system(ctx, func(t *txn) (err error) {
		secret, last := given, t.OwnToken()
		if secret == "" {
			if secret, err = rt.keys.AdminToken(); err != nil {
				return err
			}
		}
		if secret == "" && rt.store.Shared() && last != nil && !last.Revoked {
			rt.log.Info("this replica has no admin token, and the one in force stays; to replace that, set RUNTIMEOS_ADMIN_TOKEN and restart")
			return nil
		}
		if secret == "" {
			if t.Err() != nil {
				return t.Err() // There may be a token after all.
			}
			secret = rt.secrets(ctx)("admin")
			if err := rt.keys.SaveAdminToken(secret); err != nil {
				return err
			}
		}
		switch hash := tokenHash(t.keys, secret); {
		case last != nil && last.Hash == hash:
			if last.Revoked {
				rt.log.Warn("the admin token was revoked; to get a new one, delete admin.token or change RUNTIMEOS_ADMIN_TOKEN, and restart")
			}
			return nil
		case rt.store.Shared() && t.TokenByHash(hash) != nil:
			rt.log.Warn("this replica's admin token has been replaced, and does not work; give every replica the same one")
			return nil
		case last != nil && !last.Revoked:
			t.end(last.ID)
		}
		t.issueToken(TokenRequest{Role: call.RoleAdmin, Name: "admin"}, "", time.Time{}, func(string) string { return secret })
		return nil
	})
}
