package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

func replicas(b *bench) error {
	urls, stop, err := pgtest.Durable("one", "three")
	if err != nil {
		return err
	}
	b.cleanup = append(b.cleanup, func() { _ = stop() })
	_, sqlite, err := b.startRuntime("sqlite", refundPolicy, "")
	if err != nil {
		return err
	}
	one, err := b.startReplicas("one", 1, urls[0])
	if err != nil {
		return err
	}
	three, err := b.startReplicas("three", 3, urls[1])
	if err != nil {
		return err
	}
	if err := b.race([]*target{sqlite}, []int{64}, one.turn, three.turn); err != nil {
		return err
	}
	for _, s := range three.servers {
		s.kill()
	}
	return three.first.crashAndCount(three.sent.Load(), ledger.KindDecision)
}

// cluster is the replicas of one database.
type cluster struct {
	*target
	b     *bench
	first *installation
	watch *pgx.Conn
}

func (b *bench) startReplicas(name string, n int, url string) (c *cluster, err error) {
	c = &cluster{b: b}
	config := fmt.Sprintf("store: %q\nurl: http://127.0.0.1\n", url)
	if c.first, c.target, err = b.startRuntime(name, refundPolicy, config); err != nil {
		return nil, err
	}
	for range n - 1 {
		in, err := b.install(refundPolicy, config+fmt.Sprintf("keys: %q\n", filepath.Join(c.first.dir, "keys")))
		if err == nil {
			err = in.serve(b)
		}
		if err != nil {
			return nil, err
		}
		c.servers, c.addresses = append(c.servers, in.server), append(c.addresses, in.address)
	}
	ctx := context.Background()
	if c.watch, err = pgx.Connect(ctx, url); err != nil {
		return nil, err
	}
	b.cleanup = append(b.cleanup, func() { _ = c.watch.Close(ctx) })
	b.Versions["PostgreSQL"], _, _ = strings.Cut(c.watch.PgConn().ParameterStatus("server_version"), " ")
	_, err = c.load(64, lasting(b.length/2))
	return c, err
}

// turn loads the replicas, and meanwhile samples how much of the time the head's lock is held.
func (c *cluster) turn() error {
	done := make(chan error, 1)
	go func() {
		s, err := c.load(64, lasting(c.b.length))
		c.b.addSample(c.name+"/64", s)
		done <- err
	}()
	// Locking the head gives a session its transaction id. One that waits for the lock has none yet.
	const query = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL"
	for looks, held := 1, 0; ; looks++ {
		var locked bool
		if err := c.watch.QueryRow(context.Background(), query).Scan(&locked); err != nil {
			return errors.Join(err, <-done)
		}
		if locked {
			held++
		}
		select {
		case err := <-done:
			c.b.add(c.name+"/held", float64(held)/float64(looks))
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}
