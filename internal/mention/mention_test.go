package mention_test

import (
	"testing"

	"github.com/runtime-os/runtimeos/internal/mention"
)

func TestAValueIsFoundOnlyWhole(t *testing.T) {
	m := mention.Of([]string{"Ann@example.com", "4711", "c2", "Müller GmbH"})
	for body, want := range map[string]bool{
		`{"to":"ANN@example.com."}`:                true,
		`{"url":"/u?mail=ann%40example.com"}`:      true,
		`{"text":"{\"n\":\"M\\u00fcller GmbH\"}"}`: true,
		`{"ann@example.com":1}`:                    true,
		`{"order":4711}`:                           true,
		`{"to":"jo.ann@example.com"}`:              false,
		`{"to":"ann@example.com.au"}`:              false,
		`{"order":47110}`:                          false,
		`{"at":"2026-01-01T00:00:00.4711Z"}`:       false,
		`{"customer":"c2"}`:                        false,
	} {
		if got := m.InJSON([]byte(body)); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}
