package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/document"
)

func TestEventsAndBrokers(t *testing.T) {
	got, want := slices.Sorted(maps.Keys(compileSchema(t, "#/definitions/broker").Properties)), slices.Sorted(slices.Values(slices.Concat(commonKeys, mqttKeys)))
	if !slices.Equal(got, want) {
		t.Errorf("the schema has %v, and the reader %v", got, want)
	}
	broker := func(keys string) string { return "upstreams: {plc: {type: mqtt, " + keys + "}}" }
	schema, path := compileSchema(t, ""), filepath.Join(t.TempDir(), "runtimeos.yaml")
	for text, mistake := range map[string]string{
		broker(`url: "mqtts://b:8883", username: u, password: p, publish: {set: {topic: a/b}}, subscribe: {t: a/+/c}`): "",
		"events: {agents: a.yaml, webhooks: {shop: {secret: whsec_" + strings.Repeat("a", 32) + ", types: order.*}}}":  "",

		broker(`url: "mqtt://b"`):                                  `add "publish" or "subscribe"`,
		broker(`url: "http://b", subscribe: {t: a}`):               "a broker's address",
		broker(`url: "mqtt://u:p@b", subscribe: {t: a}`):           `to "username" and "password"`,
		broker(`url: "mqtt://b", publish: {set: {topic: "a/#"}}`):  "goes to one topic",
		broker(`url: "mqtt://b", publish: {set: {retain: true}}`):  "retain",
		broker(`url: "mqtt://b", subscribe: {t: a}, headers: {}`):  "headers",
		`events: {webhooks: {shop: {types: a}}}`:                   "secret",
		`events: {webhooks: {shop: {secret: short}}}`:              "types",
		`events: {webhooks: {"a/b": {secret: short, types: [a]}}}`: "rename it",
	} {
		root, err := document.Parse(path, []byte(text))
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); (err == nil) != (mistake == "") || err != nil && !strings.Contains(err.Error(), mistake) {
			t.Errorf("%s\nthe reader says %v, want %q", text, err, mistake)
		}
		if err := schema.Validate(root.JSON()); (err == nil) != (mistake == "") {
			t.Errorf("%s\nthe schema says %v", text, err)
		}
	}
}

func TestABrokersMistakeIsOneError(t *testing.T) {
	t.Setenv("BROKER_URL", "mqtts://b")
	const publish, echo = "publish: {set: {topic: cell7/oven/set}}", `matches cell7/oven/set, where "plc" publishes set`
	own := func(filter string) string {
		return `plc: {type: mqtt, url: "mqtt://b", ` + publish + `, subscribe: {t: "` + filter + `"}}`
	}
	other := func(url string) string {
		return `in: {type: mqtt, url: "` + url + `", subscribe: {t: "#"}}, plc: {type: mqtt, url: "mqtt://b", ` + publish + "}"
	}
	path := filepath.Join(t.TempDir(), "runtimeos.yaml")
	for text, mistake := range map[string]string{
		own("cell7/#"): echo, own("+/+/set"): echo, own("cell7/oven/set"): echo, own("cell7/oven/set/#"): echo, own("$share/g/cell7/#"): echo,
		own("cell7/+/temp"): "", own("cell7/+"): "", own("cell7/oven/set/+"): "", own("cell7/sensors/#"): "",
		other("mqtt://B:1883"): echo, other("mqtts://b"): echo, other("mqtt://b:1884"): "", other("mqtt://c"): "",
		`plc: {url: "mqtt://b", subscribe: {t: a}, ` + publish + "}": `add "type: mqtt"`,
		`plc: {url: "${BROKER_URL}", ` + publish + "}":               `add "type: mqtt"`,
	} {
		if err := os.WriteFile(path, []byte("upstreams: {"+text+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		problems, _ := errors.AsType[document.Problems](err)
		if mistake == "" && err != nil || mistake != "" && (len(problems) != 1 || !strings.Contains(problems[0].Message, mistake)) {
			t.Errorf("%s\ngot %v, want %q", text, err, mistake)
		}
	}
}
