package edge_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAnAskOutlastsALapsedLeaseWhateverElseIsRevoked(t *testing.T) {
	w := newWorld(t, shops)
	north := w.open("north")
	asked, other := want(t, north.Agent("till").Propose("discount", `{}`), "ask"), north.Agent("kiosk")
	north.cut()
	w.advance(2 * time.Hour)
	north.Admin.Do(http.MethodDelete, "/v1/tokens/"+other.ID, nil).Want(http.StatusNoContent)
	north.whole()
	if d := north.Person(lead).Approve(asked.ID); d.Status != view.Permitted {
		t.Fatalf("got %+v", d)
	}
}
