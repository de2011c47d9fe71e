package grant

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

const (
	// claimLife outlasts a renewal and its saving, so only a crash leaves a claim to run out.
	claimLife = 3 * outbound.IssuerTimeout
	saveTries = 5
)

// serves reports whether the access token may be used before a deadline, which may be zero.
func (g *grant) serves(deadline, now time.Time, rejected string) bool {
	return g.Access != "" && g.Access != rejected && (deadline.IsZero() || now.Before(deadline))
}

// Token returns a person's access token. A refresh token may work only once, so
// whoever renews first claims the grant in the vault, and the others wait for the result.
func (u *Upstream) Token(ctx context.Context, person, rejected string) (string, time.Time, error) {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		var g grant
		var found bool
		var now time.Time
		if err := u.host.Runtime().ReadVault(ctx, func(v lifecycle.Vault) error {
			g, found = u.get(v, person)
			now = v.Now()
			return nil
		}); err != nil {
			return "", now, u.storeFailed(ctx, err)
		}
		claimed := now.Before(g.Claimed)
		switch {
		case !found:
			return "", now, outbound.NoCredential("%s has not connected their %s account. Ask them to connect it at %s and then repeat the call", person, u.Name, u.host.AccountURL())
		case g.serves(g.Renew, now, rejected), (claimed || g.Refresh == "") && g.serves(g.Expires, now, rejected):
			return g.Access, g.Expires, nil
		case g.Refresh == "":
			return "", now, outbound.NoCredential("the %s account of %s is no longer connected. Ask them to connect it again at %s and then repeat the call", u.Name, person, u.host.AccountURL())
		case !claimed:
			renewed, err := u.renew(ctx, person, g)
			switch {
			case renewed != nil:
				return renewed.Access, renewed.Expires, nil
			case err != nil && g.serves(g.Expires, now, rejected):
				return g.Access, g.Expires, nil
			case err != nil:
				return "", now, err
			}
		}
		if !sleep.For(ctx, pause) {
			return "", now, fmt.Errorf("its token was not renewed in time (%w)", ctx.Err())
		}
	}
}

// renew renews a grant that is still as it was seen. With neither a grant nor an
// error, the vault has changed and must be read again.
func (u *Upstream) renew(ctx context.Context, person string, seen grant) (*grant, error) {
	claim, won := rand.Text(), false
	err := u.host.Runtime().ChangeVault(ctx, func(v lifecycle.Vault) error {
		g, ok := u.get(v, person)
		if won = ok && g.Claim == seen.Claim && g.Access == seen.Access && g.Refresh == seen.Refresh; !won {
			return nil
		}
		g.Claim, g.Claimed = claim, v.Now().Add(claimLife)
		return u.put(v, person, g)
	})
	if err != nil {
		return nil, u.storeFailed(ctx, err)
	}
	if !won {
		return nil, nil
	}

	// From here the old refresh token may be spent, so the caller's going must not lose the new one.
	ctx = context.WithoutCancel(ctx)
	token, failed := u.issuer.Token(ctx, u.form(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {seen.Refresh}}))
	if failed != nil {
		u.log.Warn("a person's grant could not be renewed", "error", failed)
	}
	lapsed := errors.Is(failed, outbound.ErrInvalidGrant)
	var g grant
	var found bool
	err = u.persist(ctx, func(v lifecycle.Vault) error {
		if g, found = u.get(v, person); g.Claim != claim {
			return nil // They disconnected, or connected anew.
		}
		if g.Claimed = (time.Time{}); failed == nil {
			g.take(token, v.Now())
		} else if lapsed {
			g.Access, g.Refresh = "", ""
		}
		return u.put(v, person, g)
	})
	switch {
	case err != nil:
		return nil, u.storeFailed(ctx, err)
	case !found:
		u.revoke(ctx, cmp.Or(token.Refresh, token.Access))
		return nil, nil
	case g.Claim != claim, lapsed:
		return nil, nil
	case failed != nil:
		return nil, failed
	}
	return &g, nil
}

// persist rides out a short failure of the store, such as a failover.
func (u *Upstream) persist(ctx context.Context, change func(lifecycle.Vault) error) error {
	for try := 1; ; try++ {
		err := u.host.Runtime().ChangeVault(ctx, change)
		if err == nil || try == saveTries {
			return err
		}
		time.Sleep(100 * time.Millisecond << try)
	}
}

// storeFailed keeps the store's own words, which may name its address, for the log.
func (u *Upstream) storeFailed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	u.log.Error("the vault could not be used", "error", err)
	return errors.New("the Runtime could not reach its store of credentials")
}
