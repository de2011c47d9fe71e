// Package pgtest starts real PostgreSQL servers for tests, on loopback. They end
// with the test's process, however that ends.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// Password is that of the user in every URL, who owns the database and is no superuser.
	Password = "pgtest-secret"
	owner    = "runtimeos"
	// patience bounds every wait. It is long, since it only ever ends a failing test.
	patience = 2 * time.Minute
)

var (
	shared struct {
		sync.Once
		*server
		err error
	}
	databases atomic.Int64
)

// URL returns an empty database, which is dropped when the test ends. All the tests
// of a process share its server, which never syncs.
func URL(t testing.TB) string {
	t.Helper()
	bin := programs(t)
	shared.Do(func() {
		if shared.server, shared.err = newServer(bin); shared.err == nil {
			shared.err = shared.create("fsync = off", "full_page_writes = off")
		}
	})
	must(t, shared.err)
	name := fmt.Sprint("test", databases.Add(1))
	must(t, shared.exec("CREATE DATABASE "+name+" OWNER "+owner))
	t.Cleanup(func() { must(t, shared.exec("DROP DATABASE "+name+" WITH (FORCE)")) })
	return databaseURL(name, shared.address)
}

// Or returns a store's folder, or an empty database if TEST_STORE is postgres. That
// runs a whole suite on PostgreSQL.
func Or(t testing.TB, dir string) string {
	t.Helper()
	if os.Getenv("TEST_STORE") == "postgres" {
		return URL(t)
	}
	return dir
}

// databaseURL always has a query, so more parameters can follow an ampersand.
func databaseURL(name string, addresses ...string) string {
	return "postgres://" + owner + ":" + Password + "@" + strings.Join(addresses, ",") + "/" + name + "?sslmode=disable"
}

// Impatient returns a URL whose store gives up on a silent server or replica after d,
// which is a second or more.
func Impatient(url string, d time.Duration) string {
	return fmt.Sprint(url, "&idle_in_transaction_session_timeout=", d.Milliseconds())
}

// Exec runs statements in a database, as its owner.
func Exec(t testing.TB, url, statements string) {
	t.Helper()
	must(t, session(url+"&target_session_attrs=read-write", func(ctx context.Context, c *pgx.Conn) error {
		_, err := c.Exec(ctx, statements)
		return err
	}))
}

func session(url string, use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close(ctx) }()
	return use(ctx, c)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
