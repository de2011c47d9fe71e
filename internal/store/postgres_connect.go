package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// redialAfter is how long a failure to connect answers for the attempts after it, so
// that a queue of callers does not sit through one timeout each.
const redialAfter = 50 * time.Millisecond

type refusedDial struct {
	at  time.Time
	err error
}

// dial tries each host, starting with the last primary. After a failover no connection
// then waits for a dead machine, or goes back to one that wrongly takes itself for primary.
func (p *postgres) dial(ctx context.Context, notice pgconn.NoticeHandler) (*pgx.Conn, error) {
	if last := p.refused.Load(); last != nil && time.Since(last.at) < redialAfter {
		return nil, last.err
	}
	config := p.config.Copy()
	config.OnNotice = notice
	// A host is listed twice if it is to be tried with and without TLS.
	var hosts [][]*pgconn.FallbackConfig
	for _, way := range slices.Insert(config.Fallbacks, 0, &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}) {
		if n := len(hosts) - 1; n >= 0 && hosts[n][0].Host == way.Host && hosts[n][0].Port == way.Port {
			hosts[n] = append(hosts[n], way)
		} else {
			hosts = append(hosts, []*pgconn.FallbackConfig{way})
		}
	}
	var failures error
	for first, i := int(p.primary.Load()), 0; i < len(hosts); i++ {
		place := (first + i) % len(hosts)
		ways := hosts[place]
		config.Host, config.Port, config.TLSConfig, config.Fallbacks = ways[0].Host, ways[0].Port, ways[0].TLSConfig, ways[1:]
		c, err := pgx.ConnectConfig(ctx, config)
		if err == nil {
			p.primary.Store(int64(place))
			return c, nil
		}
		failures = errors.Join(failures, err)
	}
	if ctx.Err() == nil {
		p.refused.Store(&refusedDial{time.Now(), failures})
	}
	return nil, failures
}

// timeouts are a session's limits on the server. Zero is none.
type timeouts struct{ statement, lock, idleInTransaction, idle time.Duration }

// connect finds the primary, and sets up a session there. If warned is not nil, each warning sets it.
func (p *postgres) connect(ctx context.Context, t timeouts, warned *bool) (*pgx.Conn, error) {
	c, err := p.dial(ctx, func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if warned != nil && n.SeverityUnlocalized == "WARNING" {
			*warned = true
		}
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout+p.patience)
	defer cancel()
	var version int
	var encoding string
	err = c.QueryRow(ctx, "SELECT current_setting('server_version_num')::int, current_setting('server_encoding')", pgx.QueryExecModeExec).Scan(&version, &encoding)
	switch {
	case err != nil:
	case version < oldestPostgres:
		err = fmt.Errorf("the server is PostgreSQL %d; use %d or later", version/10000, oldestPostgres/10000)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		err = fmt.Errorf("the database's encoding is %s; create it with ENCODING 'UTF8'", encoding)
	default:
		// Every query has its index. A plan that was made while a table was small must not pass it by.
		_, err = c.Exec(ctx, fmt.Sprintf(`SET statement_timeout = %d; SET lock_timeout = %d; SET idle_in_transaction_session_timeout = %d;
			SET idle_session_timeout = %d; SET client_min_messages = warning; SET default_transaction_isolation = 'read committed';
			SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
			SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)`,
			t.statement.Milliseconds(), t.lock.Milliseconds(), t.idleInTransaction.Milliseconds(), t.idle.Milliseconds()))
	}
	if err != nil {
		hangUp(c)
		return nil, err
	}
	return c, nil
}

// hangUp closes a connection, which may be nil or dead. The server rolls back what it had open.
func hangUp(c *pgx.Conn) {
	if c != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.Close(ctx)
	}
}
