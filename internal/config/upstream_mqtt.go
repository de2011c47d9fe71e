package config

import (
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// MQTT is what only a broker has.
type MQTT struct {
	Username, Password string
	// Publish gives each action's topic, and Subscribe each event type's topic filter.
	Publish, Subscribe map[string]string
}

var mqttKeys = []string{"url", "username", "password", "tls", "publish", "subscribe"}

func (f folder) readMQTT(u *Upstream, n *document.Node) {
	n.Keys(slices.Concat(commonKeys, mqttKeys)...)
	u.Type, u.MQTT = TypeMQTT, MQTT{Publish: map[string]string{}, Subscribe: map[string]string{}}
	u.Credentials.TLS = f.readClientTLS(n.Get("tls"))
	u.MQTT.Username, _ = filled(n.Get("username"), nil)
	u.MQTT.Password, _ = filled(n.Get("password"), &u.Secrets)
	at := n.Require("url")
	var ok bool
	if u.URL, ok = filled(at, nil); ok {
		switch address, err := url.Parse(u.URL); {
		case err != nil || address.Scheme != "mqtt" && address.Scheme != "mqtts" || address.Hostname() == "" || strings.Trim(address.Path, "/") != "":
			at.Errorf(`"url" must be a broker's address, such as mqtts://broker.example.com:8883, or mqtt:// for no TLS`)
		case address.User != nil:
			at.Errorf(`move the credentials from "url" to "username" and "password"`)
		case address.Scheme == "mqtt" && n.Get("tls") != nil:
			at.Errorf(`"tls" has no effect on mqtt://; write mqtts://`)
		}
	}
	for _, e := range n.Get("publish").Entries() {
		if !plainName().MatchString(e.Name) {
			e.Key.Errorf("an action's name is up to 64 letters, digits, _, . and -; rename it")
		}
		topic := e.Value.Keys("topic").Require("topic")
		if u.MQTT.Publish[e.Name], ok = filled(topic, nil); ok && (strings.ContainsAny(u.MQTT.Publish[e.Name], "+#\x00") || u.MQTT.Publish[e.Name][0] == '$') {
			topic.Errorf("a command goes to one topic, which has no + or # and does not start with $; correct it")
		}
	}
	for _, e := range n.Get("subscribe").Entries() {
		if u.MQTT.Subscribe[e.Name], ok = filled(e.Value, nil); ok && !topicFilter(u.MQTT.Subscribe[e.Name]) {
			e.Value.Errorf("+ and # each stand for whole levels, and # comes last; write a filter such as cell7/+/temp or cell7/sensors/#")
		}
	}
	if len(u.MQTT.Publish)+len(u.MQTT.Subscribe) == 0 && !n.Failed() {
		n.Key().Errorf(`it has nothing to do; add "publish" or "subscribe"`)
	}
}

func topicFilter(filter string) bool {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#\x00") && level != "+" && (level != "#" || i < len(levels)-1) {
			return false
		}
	}
	return true
}

// namesBroker reports whether a url is a broker's. It leaves the url's mistakes to its reader.
func namesBroker(n *document.Node) bool {
	if n.Kind() != document.Scalar {
		return false
	}
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(os.ExpandEnv(n.Text()))), "://")
	return scheme == "mqtt" || scheme == "mqtts"
}

// checkEchoes refuses a filter that would take the Runtime's own commands for readings.
func checkEchoes(upstreams []Upstream, section *document.Node) {
	for _, u := range upstreams {
		if u.Type != TypeMQTT || section.Get(u.Name).Failed() {
			continue
		}
		for _, e := range section.Get(u.Name).Get("subscribe").Entries() {
			for _, other := range upstreams {
				for _, action := range slices.Sorted(maps.Keys(other.MQTT.Publish)) {
					topic := other.MQTT.Publish[action]
					if !e.Value.Failed() && brokerOf(u) == brokerOf(other) && matchesTopic(u.MQTT.Subscribe[e.Name], topic) {
						e.Value.Errorf("this filter matches %s, where %q publishes %s, so each command would count as a reading; narrow the filter, or move the command's topic",
							topic, other.Name, action)
					}
				}
			}
		}
	}
}

// brokerOf takes a host's two standard ports for one broker, as it does the names of loopback.
func brokerOf(u Upstream) string {
	address, err := url.Parse(u.URL)
	if err != nil || address.Host == "" {
		return u.Name
	}
	host, port := strings.TrimSuffix(strings.ToLower(address.Hostname()), "."), address.Port()
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	if port == "1883" || port == "8883" {
		port = ""
	}
	return net.JoinHostPort(host, port)
}

func matchesTopic(filter, topic string) bool {
	wanted, levels := strings.Split(filter, "/"), strings.Split(topic, "/")
	if len(wanted) > 2 && wanted[0] == "$share" { // $share/GROUP/FILTER
		wanted = wanted[2:]
	}
	for i, level := range wanted {
		if level == "#" {
			return true
		}
		if i == len(levels) || level != "+" && level != levels[i] {
			return false
		}
	}
	return len(wanted) == len(levels)
}
