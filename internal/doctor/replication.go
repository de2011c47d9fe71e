package doctor

import (
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/store"
)

func (e *exam) checkReplication(ctx context.Context, st *store.Store) {
	sent := time.Now()
	r, err := st.Replication(ctx)
	if err != nil {
		e.add("replication", Warn, "It cannot be read: "+sentence(err), "Check that the database's user may read pg_stat_replication.")
		return
	}
	if r.Retired {
		e.add("store", Fail, "Its ledger was restored into another database, so it takes no new record.", "Point `store` at that database.")
	}
	e.compareClock("the database", r.Now, sent, time.Now())
	e.reportReplication(r)
}

func (e *exam) reportReplication(r store.Replication) {
	const synchronous = "Name a standby in synchronous_standby_names, and keep synchronous_commit at on or remote_apply."
	switch {
	case !r.Fsync:
		e.add("replication", Fail, "PostgreSQL has fsync off, so a power cut can lose decisions that were answered.", "Set fsync = on.")
	case r.SynchronousCommit == "off":
		e.add("replication", Fail, "synchronous_commit is off, so a crash can lose decisions that were answered.", "Set synchronous_commit = on.")
	case r.Standbys == 0:
		e.add("replication", Warn, "No standby is connected, so the loss of the database's machine loses all since its last backup.", "Add one, unless your provider replicates the storage. "+synchronous)
	case r.Synchronous == 0 || r.SynchronousCommit == "local":
		e.add("replication", Warn, "No commit waits for a standby, so a failover can lose records, and the Runtime would then halt.", synchronous)
	default:
		e.ok("replication", "%d of %s synchronous, with synchronous_commit = %s.", r.Synchronous, prose.Count(r.Standbys, "standby"), r.SynchronousCommit)
	}
}
