package call_test

import (
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

func TestFieldsAreHiddenInAnyLetterCase(t *testing.T) {
	result := call.Result{Raw: []byte(`{"IBAN":"DE1234","Card":{"NUMBER":41111},"note":"to DE1234","number":7,"straße":"x","xiban":"y"}`)}
	got, err := result.Without([]string{"iban", "card.Number", "Straße"})
	const want = `{"Card":{"NUMBER":"[hidden]"},"IBAN":"[hidden]","note":"to [hidden]","number":7,"straße":"[hidden]","xiban":"y"}`
	if err != nil || string(got.Raw) != want {
		t.Errorf("got %s, %v", got.Raw, err)
	}
}
