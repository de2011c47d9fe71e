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

func TestADrainServesOnAndFinishesWhatIsRunning(t *testing.T) {
	t.Parallel()
	arrived, held := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	s := newSite(t, withShop(t, func(_ http.ResponseWriter, _ *http.Request, body string) bool {
		if strings.Contains(body, `"name":"refund"`) {
			close(arrived)
			<-held
		}
		return true
	}))
	t.Cleanup(release)
	const drain = 3 * time.Second
	s.start("serve", "--drain", drain.String())
	url, token := "http://"+s.address, "Bearer "+s.token("agent", "support")
	propose := func(signal string) string {
		_, body := send(plain, http.MethodPost, url+"/v1/signals", signal, "Authorization", token)
		return body
	}
	answer := make(chan string, 1)
	go func() { answer <- propose(`{"action":"refund","args":{"order_id":"A1","amount":20},"execute":true}`) }()
	<-arrived

	signalled := time.Now()
	s.terminate()
	contains(t, awaitStatus(t, url+"/readyz", http.StatusServiceUnavailable), "is stopping")
	contains(t, propose(`{"action":"get_order","args":{"order_id":"A1"},"execute":true}`), `"outcome":"succeeded"`)
	awaitStatus(t, url+"/healthz", 0)
	if took := time.Since(signalled); took < drain {
		t.Errorf("the port closed after %s", took)
	}
	release()
	contains(t, <-answer, `"outcome":"succeeded"`)
	must(t, s.server.Wait())
}
