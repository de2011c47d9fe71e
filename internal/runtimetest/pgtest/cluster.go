package pgtest

import (
	"errors"
	"testing"
)

// Cluster is a primary and its synchronous standby, which one test has to itself.
// Its methods must be called from the test's goroutine.
type Cluster struct {
	// URL names both servers, so it holds across failovers. Its database starts empty.
	URL string

	t                testing.TB
	primary, standby *server
	standbyDown      bool
}

// NewCluster returns once the standby acknowledges commits.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	c, bin := &Cluster{t: t}, programs(t)
	for _, s := range []**server{&c.primary, &c.standby} {
		made, err := newServer(bin)
		must(t, err)
		*s = made
		t.Cleanup(func() { must(t, made.remove()) })
	}
	must(t, c.primary.create("synchronous_standby_names = '*'"))
	must(t, c.primary.exec("CREATE DATABASE test OWNER "+owner))
	must(t, c.standby.follow(c.primary))
	c.awaitStandby()
	c.URL = databaseURL("test", c.primary.address, c.standby.address)
	return c
}

func (c *Cluster) awaitStandby() {
	c.t.Helper()
	c.standbyDown = false
	must(c.t, c.primary.await("SELECT count(*) > 0 FROM pg_stat_replication WHERE state = 'streaming' AND sync_state = 'sync'"))
}

// Failover crashes the primary, promotes the standby, and gives that a new synchronous
// standby. Commits wait until then. What a stopped standby had missed is lost.
func (c *Cluster) Failover() {
	c.t.Helper()
	must(c.t, c.primary.crash())
	if c.standbyDown {
		must(c.t, c.standby.start())
	}
	c.primary, c.standby = c.standby, c.primary
	must(c.t, c.primary.run("pg_ctl", "promote", "-t", "120"))
	must(c.t, c.standby.follow(c.primary))
	c.awaitStandby()
}

// RestartPrimary crashes the primary and starts it again. Commits that were waiting
// for the standby are then visible, whether or not it has them.
func (c *Cluster) RestartPrimary() {
	c.t.Helper()
	must(c.t, c.primary.crash())
	if must(c.t, c.primary.start()); !c.standbyDown {
		c.awaitStandby()
	}
}

// StopStandby crashes the standby, so that commits wait.
func (c *Cluster) StopStandby() {
	c.t.Helper()
	must(c.t, c.standby.crash())
	c.standbyDown = true
}

// StartStandby starts a stopped standby, and waits until it has caught up.
func (c *Cluster) StartStandby() {
	c.t.Helper()
	must(c.t, c.standby.start())
	c.awaitStandby()
}

// Abandon stops the standby and has the primary commit without it, as asynchronous
// replication would. The next Failover then loses answered commits.
func (c *Cluster) Abandon() {
	c.t.Helper()
	c.StopStandby()
	must(c.t, errors.Join(c.primary.exec("ALTER SYSTEM SET synchronous_standby_names = ''"), c.primary.exec("SELECT pg_reload_conf()")))
	must(c.t, c.primary.await("SELECT current_setting('synchronous_standby_names') = ''"))
}

const clients = " FROM pg_stat_activity WHERE usename = '" + owner + "'"

// CutConnections ends every client's session on the primary, even in the middle of a commit.
func (c *Cluster) CutConnections() {
	c.t.Helper()
	must(c.t, c.primary.exec("SELECT pg_terminate_backend(pid)"+clients))
}

// AwaitWaiting returns once a commit is waiting for the standby.
func (c *Cluster) AwaitWaiting() {
	c.t.Helper()
	must(c.t, c.primary.await("SELECT count(*) > 0"+clients+" AND wait_event = 'SyncRep'"))
}

// CancelWaits cancels the waits for the standby. PostgreSQL reports those commits as done.
func (c *Cluster) CancelWaits() {
	c.t.Helper()
	must(c.t, c.primary.exec("SELECT pg_cancel_backend(pid)"+clients+" AND wait_event = 'SyncRep'"))
}
