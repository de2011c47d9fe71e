package guides_test

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/store"
)

func TestThreeReplicasRotateRestoreAndRestart(t *testing.T) {
	t.Parallel()
	needs.Program(t, "curl")
	needs.Program(t, "jq")
	first, restored, rescued := pgtest.NewCluster(t).URL, pgtest.URL(t), pgtest.URL(t)
	g := follow(t, "replicas.md")
	for name, url := range map[string]string{"runtimeos": first, "restored": restored, "rescued": rescued} {
		g.Replace("postgres://runtimeos@db1,db2/"+name+"?sslmode=verify-full", url)
	}
	says := func(command, want string) {
		t.Helper()
		if got := g.Sh(command + " || true"); !strings.Contains(got, want) {
			t.Errorf("`%s` does not say %q:\n%s", command, want, got)
		}
	}
	awaitReadyz := func(want string) {
		t.Helper()
		runtimetest.Eventually(t, "r3's /readyz says "+want, func() bool { return strings.Contains(g.Sh(`curl -sS "$(address r3)/readyz"`), want) })
	}

	// One replica is missed in the rotation, and recovers as the page says.
	g.Through("grep rotation")
	g.Sh("rm r3/keys/next.key")
	g.Through("key rotate")
	awaitReadyz("lacks the ledger's present keys")
	says("runtimeos doctor --config r3/runtimeos.yaml", "copy *.key and ledger.pub")
	g.Sh("cp -p r1/keys/*.key r1/keys/ledger.pub r3/keys/")
	awaitReadyz(`"ok"`)

	g.Until("--later")
	runtimetest.Eventually(t, "the replicas' sessions have ended", func() bool {
		served, err := store.Served(t.Context(), first)
		return err == nil && !served
	})
	g.Through("ledger verify")
	says(`DATABASE_URL=$old runtimeos doctor --config r1/runtimeos.yaml`, "restored into another database")

	g.Finish()
	says(`DATABASE_URL=$old runtimeos serve --config r1/runtimeos.yaml`, "restored into another, so it takes no new record")
}
