package lifecycle_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestL4ARestoredStoreHaltsAndVoidsWhatWasOpen(t *testing.T) {
	w := newWorld(t, payments)
	data, backup := filepath.Join(w.dir, "data"), filepath.Join(w.dir, "backup")
	clerk := w.as(call.RoleAgent, "clerk")
	spent, waiting := w.propose(clerk, "pay", payment("ann", 10)), w.propose(clerk, "pay", payment("ann", 7000))
	w.stop()
	w.must(os.CopyFS(backup, os.DirFS(data)))
	w.start()
	w.must(second(w.redeem(clerk, spent)))
	forgotten := w.propose(clerk, "pay", payment("bob", 10))
	w.stop()
	w.must(os.RemoveAll(data))
	w.must(os.Rename(backup, data))

	for range 2 {
		w.start()
		w.want(w.propose(clerk, "look", `{}`), view.Stopped, "halted")
		w.wantRefusal(second(w.redeem(clerk, spent)), lifecycle.CodePermitRevoked)
		w.stop()
	}
	w.start()
	halts, err := w.Halts(ctx, w.admin)
	if err != nil || len(halts.Items) != 1 {
		t.Fatalf("the halts are %+v, %v", halts, err)
	}
	w.must(w.Resume(ctx, w.admin, halts.Items[0].ID))
	w.wantRefusal(second(w.redeem(clerk, spent)), lifecycle.CodePermitRevoked)
	w.wantRefusal(second(w.redeem(clerk, forgotten)), lifecycle.CodePermitInvalid)
	w.want(w.get(clerk, waiting.ID), view.Stopped)
	w.want(w.propose(clerk, "look", `{}`), view.Permitted)
}

func TestAStoreRefusesOtherKeys(t *testing.T) {
	w := newWorld(t, payments)
	_, err := lifecycle.Open(ctx, lifecycle.Options{Store: w.store, Keys: keys.Ephemeral(), Policy: w.policy})
	if err == nil || !strings.Contains(err.Error(), "keys folder") {
		t.Fatalf("got %v", err)
	}
}

func TestTimeNeverRunsBackward(t *testing.T) {
	w := newWorld(t, payments)
	clerk := w.as(call.RoleAgent, "clerk")
	first := w.propose(clerk, "look", `{}`)
	w.now.Add(-3_600_000_000)
	if next := w.propose(clerk, "look", `{}`); next.Created.Before(first.Created) || next.ID < first.ID {
		t.Fatalf("%s at %v follows %s at %v", next.ID, next.Created, first.ID, first.Created)
	}
}

func TestAnUpstreamGivenAPrefixHandsItsNamesOver(t *testing.T) {
	w := newWorld(t, payments, "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	w.stop()
	w.tools = []string{"up_pay"}
	w.start()
	w.must(w.Offer(ctx, "other", toolsNamed("pay")))
	if tools, err := w.Tools(ctx, clerk); err != nil || len(tools) != 1 || tools[0].Upstream != "other" {
		t.Fatalf("the tools are %+v, %v", tools, err)
	}
}

func TestAStoreRefusesAnotherHashKey(t *testing.T) {
	w, dir := newWorld(t, payments), filepath.Join(t.TempDir(), "keys")
	w.must(os.CopyFS(dir, os.DirFS(filepath.Join(w.dir, "keys"))))
	w.must(os.WriteFile(filepath.Join(dir, "hash.key"), []byte(strings.Repeat("A", 43)+"="), 0o600))
	k, err := keys.Open(dir)
	w.must(err)
	if _, err = lifecycle.Open(ctx, lifecycle.Options{Store: w.store, Keys: k, Policy: w.policy}); err == nil || !strings.Contains(err.Error(), "hash.key") {
		t.Fatalf("got %v", err)
	}
}
