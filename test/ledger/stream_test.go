package ledger_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/view"
)

const recordsPath = "/v1/ledger/records?"

// follow requires that lines are the records from an index on, and returns the last cursor and the next index.
func follow(t *testing.T, lines string, next int64) (cursor string, _ int64) {
	t.Helper()
	for text := range strings.Lines(lines) {
		var line struct {
			Index  int64
			Cursor string
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil || line.Index != next {
			t.Fatalf("got %s (%v), want record %d", text, err, next)
		}
		cursor, next = line.Cursor, next+1
	}
	return cursor, next
}

func TestTheStreamMissesNothingAndNoticesARestore(t *testing.T) {
	o := start(t, onSQLite(""))
	o.run("charge", `{"card":"4242424242424242"}`, nil)
	o.clerk.Do(http.MethodGet, recordsPath, nil).WantProblem(http.StatusForbidden, "forbidden")
	for _, cursor := range []string{"x", "-1", "3-zz", "99999"} {
		o.Admin.Do(http.MethodGet, recordsPath+"cursor="+cursor, nil).WantProblem(http.StatusBadRequest, "invalid")
	}
	var cursor string
	for next := int64(0); next < o.size(); {
		page := string(o.get(o.Admin, recordsPath+"limit=3&cursor="+cursor))
		lacks(t, page, "42424242")
		cursor, next = follow(t, page, next)
	}
	size, waited := o.size(), make(chan []byte)
	go func() { waited <- o.Admin.Do(http.MethodGet, recordsPath+"wait=1m&cursor="+cursor, nil).Body }()
	d := o.clerk.Propose("look", `{}`)
	holds(t, string(<-waited), d.ID, fmt.Sprintf(`{"index":%d,`, size))

	stream := []string{"ledger", "stream", "--cursor-file", "siem.cursor"}
	_, next := follow(t, o.command(0, stream...), 0)
	restore := o.backUp()
	o.clerk.Propose("look", `{"n":1}`)
	if _, next = follow(t, o.command(0, stream...), next); next != o.size() || o.command(0, stream...) != "" {
		t.Errorf("the stream stops at %d of %d records, or repeats some", next, o.size())
	}
	restore()
	o.Agent("clerk") // The ledger is now longer than the cursor, and different.
	holds(t, o.command(1, stream...), "restored from a backup", fmt.Sprint("before record ", next-1))
	holds(t, o.command(0, append(stream, "--from", fmt.Sprint(next-1))...), "gone back in time")
	o.command(0, stream...)
	holds(t, o.command(2, "ledger", "stream", "--cursor-file", "policy.yaml"), "does not hold a cursor")
}

func TestFollowingOutlastsARestart(t *testing.T) {
	o := start(t, runtimetest.Options{})
	out := must(os.Create(filepath.Join(o.Dir, "siem.jsonl")))
	defer func() { check(t, out.Close()) }()
	cmd := child.Command(o.Dir, runtimetest.Binary(t), "ledger", "stream", "--follow")
	cmd.Stdout = out
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	for range 2 {
		d := o.clerk.Propose("look", `{}`)
		runtimetest.Eventually(t, "the record is streamed", func() bool { return strings.Contains(o.file("siem.jsonl"), d.ID) })
		o.Restart()
	}
	follow(t, o.file("siem.jsonl"), 0)
}

func TestL1FiftyWritersWithRestartsAmongThem(t *testing.T) {
	p := runtimetest.Serve(t, runtimetest.Options{Policy: policy})
	clerk := p.Agent("clerk")
	var writers sync.WaitGroup
	var answered sync.Map
	var count atomic.Int64
	var done atomic.Bool
	for w := range 50 {
		writers.Go(func() {
			for n := 0; !done.Load() && t.Context().Err() == nil; n++ {
				var d view.Decision
				reply, err := clerk.Try(http.MethodPost, "/v1/signals", object{"action": "look", "args": object{"writer": w, "n": n}})
				if err == nil && reply.Status/100 == 2 && json.Unmarshal(reply.Body, &d) == nil {
					answered.Store(d.ID, true)
					count.Add(1)
				}
			}
		})
	}
	var kept [][]byte
	for _, end := range []func(){p.Kill, p.Stop, p.Kill, func() { done.Store(true) }} {
		enough := count.Load() + 100
		runtimetest.Eventually(t, "the writers get on", func() bool { return count.Load() > enough })
		kept = append(kept, p.As("").Do(http.MethodGet, "/ledger/checkpoint", nil).Want(http.StatusOK).Body)
		if end(); !done.Load() {
			p.Restart()
		}
	}
	writers.Wait()
	export := p.Export()
	for _, checkpoint := range kept {
		must(ledger.Verify(bytes.NewReader(export), ledger.VerifyOptions{Checkpoint: checkpoint}))
	}
	for _, r := range p.Records(ledger.KindDecision) {
		answered.Delete(r.Leaf.ID)
	}
	for id := range answered.Range {
		t.Errorf("%s was answered, and is not in the ledger", id)
	}
	if out := p.Run("", "ledger", "verify"); out.Code != 0 {
		t.Errorf("got %+v", out)
	}
}

// erasingWriter erases a decision once the export has begun.
type erasingWriter struct {
	bytes.Buffer
	erase func()
}

func (w *erasingWriter) Write(p []byte) (int, error) {
	w.erase()
	return w.Buffer.Write(p)
}

func TestAnExportReachesAnErasureThatOvertakesIt(t *testing.T) {
	o := start(t, runtimetest.Options{})
	for n := range 6 { // They fill more than the export's first page.
		o.clerk.Propose("look", fmt.Sprintf(`{"n":%d,"padding":%q}`, n, strings.Repeat("x", 900_000)))
	}
	d := o.run("pay", `{"to":"forgotten","amount":1}`, nil)
	w := &erasingWriter{erase: sync.OnceFunc(func() {
		runtimetest.Post[view.Erasure](o.Admin, "/v1/erasures", object{"decisions": []string{d.ID}, "reason": "Asked for."})
	})}
	rt := o.Server().Runtime()
	check(t, rt.Export(t.Context(), must(rt.Authenticate(t.Context(), o.Admin.Token)), w))
	if r, err := ledger.Verify(w, ledger.VerifyOptions{Key: o.key()}); err != nil || r.Erased == 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}
