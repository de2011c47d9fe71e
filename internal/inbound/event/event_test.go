package event

import (
	"net/http"
	"testing"
)

func TestAHeaderIsUnquotedAndThenPercentDecoded(t *testing.T) {
	for sent, want := range map[string]string{
		`oven%207`:         `oven 7`,
		`"oven 7"`:         `oven 7`,
		`"a \"b\" %C3%AB"`: `a "b" ë`,
		`%22oven%22`:       `"oven"`,
		`"a" or "b"`:       `"a" or "b"`,
		`100% paid`:        `100% paid`,
	} {
		events, err := FromHTTP(http.Header{"Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Source": {"/"}, "Ce-Type": {"t"}, "Ce-Subject": {sent}}, nil)
		if err != nil || events[0].Subject != want {
			t.Errorf("%s gave %+v, %v; want the subject %s", sent, events, err, want)
		}
	}
}

func TestAMessagesContentTypeChoosesItsMode(t *testing.T) {
	properties := map[string]any{"specversion": "1.0", "id": "outer", "source": "/", "type": "t"}
	payload := []byte(`{"specversion":"1.0","id":"inner","source":"/","type":"t"}`)
	for contentType, want := range map[string]string{"application/json": "outer", "application/cloudevents+json; charset=utf-8": "inner"} {
		if e, err := FromMessage("oven", contentType, properties, payload); err != nil || e.ID != want {
			t.Errorf("%s gave %+v, %v; want the id %s", contentType, e, err, want)
		}
	}
}
