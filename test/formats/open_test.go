// Package formats_test opens the files that each version of the format has written.
// Their keys were made for these tests, and protect nothing.
package formats_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folder(format int) string { return filepath.Join("testdata", fmt.Sprint(format)) }

// fixture is one format's files, by their paths.
type fixture map[string]string

func (f fixture) anchors() ledger.VerifyOptions {
	return ledger.VerifyOptions{Key: f["first.pub"], Checkpoint: []byte(f["keys/checkpoint"])}
}

func eachFormat(t *testing.T, test func(*testing.T, fixture)) {
	if *write {
		t.Skip("the fixtures are being written")
	}
	for format := 1; format <= ledger.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			f, dir := fixture{}, os.DirFS(folder(format))
			err := fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					f[path] = string(must(fs.ReadFile(dir, path)))
				}
				return err
			})
			if err != nil {
				t.Fatalf("%v; `go test ./test/formats -write` writes a new format's fixtures", err)
			}
			test(t, f)
		})
	}
}

// derives requires that an export verifies, and that its rulings come out as they did.
func derives(t *testing.T, export string, o ledger.VerifyOptions) replay.History {
	history := func(visit func(ledger.Record) error) error {
		o.Visit = visit
		_, err := ledger.Verify(bytes.NewBufferString(export), o)
		return err
	}
	_, err := replay.Derive(history, time.Time{}, func(c replay.Change) error {
		if c.CannotTell == "" {
			t.Errorf("it comes out differently now: %+v", c)
		}
		return nil
	})
	check(t, err)
	return history
}

func TestExportsVerifyAndReplay(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fixture) {
		var passkeys replay.PasskeyAudit
		if check(t, derives(t, f["export.jsonl"], f.anchors())(passkeys.Visit)); passkeys.Signed == 0 {
			t.Error("no passkey's vote was checked")
		}
		derives(t, f["site.jsonl"], ledger.VerifyOptions{})
	})
}

func checkReceipt(t *testing.T, f fixture, file []byte) *receipt.Report {
	t.Helper()
	r, err := receipt.Check(bytes.NewReader(file), ledger.VerifyOptions{Key: f["first.pub"]})
	if err != nil || len(r.Unchecked) > 0 || r.Passkeys.Checked == 0 || r.Status != view.Used {
		t.Fatalf("got %+v, %v", r, err)
	}
	return r
}

func TestReceiptsVerify(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fixture) { checkReceipt(t, f, []byte(f["receipt.json"])) })
}

func TestStoresAreServed(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fixture) {
		id := checkReceipt(t, f, []byte(f["receipt.json"])).Decision
		rt := runtimetest.Start(t, runtimetest.Options{Files: f, Store: "data"})
		rt.Store = filepath.Join(rt.Dir, "data")
		if d := rt.Agent("clerk").Propose("pay", `{"to":"c","amount":1}`); d.Status != view.Permitted {
			t.Errorf("a new call: got %+v", d)
		}
		checkReceipt(t, f, rt.Admin.Do(http.MethodGet, "/v1/decisions/"+id+"/receipt", nil).Want(http.StatusOK).Body)
		_, err := ledger.Verify(bytes.NewReader(rt.Export()), f.anchors())
		check(t, err)

		st := must(store.Read(t.Context(), rt.Store))
		defer func() { check(t, st.Close()) }()
		if differences, err := rebuild.Compare(t.Context(), st, func(_, _ int64) {}); err != nil || len(differences) > 0 {
			t.Errorf("its state is not what its records yield: %q, %v", differences, err)
		}
	})
}
