package operations

import (
	"net/http"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

func awaitStatus(t *testing.T, url string, want int) (body string) {
	t.Helper()
	runtimetest.Eventually(t, url+" answers "+http.StatusText(want), func() bool {
		var status int
		status, body = send(plain, http.MethodGet, url, "")
		return status == want
	})
	return body
}

func (s *site) terminate() {
	s.t.Helper()
	if runtime.GOOS == "windows" {
		s.t.Skip("Windows cannot ask a process to end")
	}
	must(s.t, s.server.Process.Signal(syscall.SIGTERM))
}

func TestNotReadyWhileTheStoreFails(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	link := pgtest.NewLink(t, url)
	rt := runtimetest.Start(t, runtimetest.Options{Policy: runtimetest.RefundDesk(t), Store: link.URL})
	awaitStatus(t, rt.URL+"/readyz", http.StatusOK)

	link.Drop()
	contains(t, awaitStatus(t, rt.URL+"/readyz", http.StatusServiceUnavailable), "The store cannot be written")
	rt.As("").Do(http.MethodGet, "/healthz", nil).Want(http.StatusOK)
	metrics := scrape(rt.Admin)
	contains(t, metrics, "runtimeos_ready 0")
	lacks(t, metrics, "runtimeos_asks_waiting")
	link.Mend()
	link.Cut()
	awaitStatus(t, rt.URL+"/readyz", http.StatusOK)

	// A store that can be read and locked, but takes no writes.
	pgtest.Exec(t, url, "ALTER TABLE vault ADD CONSTRAINT no_room CHECK (false) NOT VALID")
	awaitStatus(t, rt.URL+"/readyz", http.StatusServiceUnavailable)
	pgtest.Exec(t, url, "ALTER TABLE vault DROP CONSTRAINT no_room")
	awaitStatus(t, rt.URL+"/readyz", http.StatusOK)
	contains(t, rt.Log(), "not ready, because the store cannot be written", "the store can be written again")
}

// draining is a server that was asked to stop while a refund was at its upstream.
type draining struct {
	*site
	url, bearer string
	signalled   time.Time
	// finish lets the refund end, and returns what its caller was told.
	finish func() string
}

func startDraining(t *testing.T, drain time.Duration) *draining {
	arrived, held := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	d := &draining{site: newSite(t, withShop(t, func(_ http.ResponseWriter, _ *http.Request, body string) bool {
		if strings.Contains(body, `"name":"refund"`) {
			close(arrived)
			<-held
		}
		return true
	}))}
	t.Cleanup(release)
	d.start("serve", "--drain", drain.String())
	d.url, d.bearer = "http://"+d.address, "Bearer "+d.token("agent", "support")
	answer := make(chan string, 1)
	go func() { answer <- d.execute("refund", `{"order_id":"A1","amount":20}`) }()
	select {
	case <-arrived:
	case early := <-answer:
		t.Fatalf("the refund did not reach the shop: %s", early)
	}
	d.signalled, d.finish = time.Now(), func() string { release(); return <-answer }
	d.terminate()
	return d
}

func (d *draining) execute(action, args string) string {
	_, body := send(plain, http.MethodPost, d.url+"/v1/signals", `{"action":"`+action+`","args":`+args+`,"execute":true}`, "Authorization", d.bearer)
	return body
}

func TestADrainServesOn(t *testing.T) {
	t.Parallel()
	d := startDraining(t, time.Hour)
	runtimetest.Eventually(t, "/readyz says that it is stopping", func() bool {
		status, body := send(plain, http.MethodGet, d.url+"/readyz", "")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "is stopping")
	})
	contains(t, d.execute("get_order", `{"order_id":"A1"}`), `"outcome":"succeeded"`)
	contains(t, d.finish(), `"outcome":"succeeded"`)
}

func TestWhatIsRunningFinishesAfterTheDrain(t *testing.T) {
	t.Parallel()
	const drain = time.Second
	d := startDraining(t, drain)
	awaitStatus(t, d.url+"/healthz", 0)
	if took := time.Since(d.signalled); took < drain { // A slow machine only adds to it.
		t.Errorf("the port closed after %s", took)
	}
	contains(t, d.finish(), `"outcome":"succeeded"`)
	must(t, d.server.Wait())
}
