package events_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/certs/certstest"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/mqtttest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

const ovenPolicy = `
actions:
  set_temp: {effect: update}
  hurry: {effect: update, permit: {ttl: 500ms}}
  vent: {effect: update}
  check: {effect: read, facts: {temp: {event: oven.temp, subject: "'cell7/oven/temp'", max_age: 1m}}}
agents: {cell: {boundary: {action: [update, read]}}}
triggers:
  - {id: hot, event: oven.temp, when: event.data > 300, agent: cell, propose: {action: vent, args: {at: event.data}}}
`

func startOven(t *testing.T, broker string) *runtimetest.Runtime {
	return runtimetest.Start(t, runtimetest.Options{Policy: ovenPolicy, Config: `upstreams:
  plc:
    type: mqtt
    publish: {set_temp: {topic: cell7/oven/set}, hurry: {topic: cell7/oven/set}, vent: {topic: cell7/oven/vent}}
    subscribe: {oven.temp: cell7/+/temp}
    ` + broker + "\n"})
}

func awaitListening(t *testing.T, rt *runtimetest.Runtime, times int) {
	runtimetest.Eventually(t, "the Runtime has subscribed", func() bool {
		return strings.Count(rt.Log(), `"connected to the broker" upstream=plc events=oven.temp`) >= times &&
			strings.Count(rt.Log(), `"connected to the broker" upstream=plc events=""`) >= times
	})
}

func command(t *testing.T, cell *runtimetest.Client, action, args string, want call.Outcome) view.Decision {
	t.Helper()
	d := cell.Execute(action, args)
	if len(d.Executions) != 1 || d.Executions[0].Outcome != want {
		t.Fatalf("%s %s came to %+v %+v, want %s", action, args, d.Reasons, d.Executions, want)
	}
	return d
}

func TestACommandThatTheBrokerCannotCarryIsNotSent(t *testing.T) {
	t.Parallel()
	cell := startOven(t, "url: "+mqtttest.Start(t, "max_packet_size 1000").URL).Agent("cell")
	large := fmt.Sprintf(`{"note":%q}`, strings.Repeat("x", 1000))
	wantIn(t, command(t, cell, "set_temp", large, call.Failed).Executions[0].Error, "at most 1000")
	command(t, cell, "set_temp", `{"celsius":200}`, call.Succeeded)
}

func TestACommandIsNeverKept(t *testing.T) {
	t.Parallel()
	broker := mqtttest.Start(t)
	oven, rt := broker.Device("oven", "cell7/oven/set"), startOven(t, "url: "+broker.URL)
	cell := rt.Agent("cell")
	d := command(t, cell, "set_temp", `{"celsius":200.50}`, call.Succeeded)
	m := oven.Next()
	if string(m.Payload) != `{"celsius":200.50}` || m.Retain || m.QoS != 0 || *m.Properties.MessageExpiry > 2 || m.Properties.User.Get("causationid") != d.ID {
		t.Errorf("the oven got %s", m)
	}
	wantIn(t, command(t, cell, "hurry", `{"celsius":201}`, call.Failed).Executions[0].Error, "its permit has less than a second left")
	if err := oven.Disconnect(&paho.Disconnect{}); err != nil {
		t.Fatal(err)
	}
	command(t, cell, "set_temp", `{"celsius":202}`, call.Succeeded)
	oven = broker.Device("oven", "cell7/oven/set")
	command(t, cell, "set_temp", `{"celsius":203}`, call.Succeeded)
	wantIn(t, string(oven.Next().Payload), "203")

	broker.Stop()
	runtimetest.Eventually(t, "the loss is noticed", func() bool { return strings.Contains(rt.Log(), `"trying the broker again" upstream=plc events=""`) })
	wantIn(t, command(t, cell, "set_temp", `{"celsius":204}`, call.Failed).Executions[0].Error, "was not sent, and will not be")
	broker.Restart()
	oven = broker.Device("oven", "cell7/oven/set")
	awaitListening(t, rt, 2)
	command(t, cell, "set_temp", `{"celsius":205}`, call.Succeeded)
	wantIn(t, string(oven.Next().Payload), "205")
}

func TestMessagesAreEvents(t *testing.T) {
	t.Parallel()
	broker := mqtttest.Start(t)
	oven := broker.Device("oven", "cell7/oven/vent")
	if _, err := oven.Publish(t.Context(), &paho.Publish{Topic: "cell7/oven/temp", QoS: 1, Retain: true, Payload: []byte("999")}); err != nil {
		t.Fatal(err)
	}
	rt := startOven(t, "url: "+broker.URL)
	const structured = `{"specversion":"1.0","id":"7","source":"/oven","type":"invoice.paid","data":301.10}`
	oven.Send("cell7/oven/temp", structured)
	oven.Send("cell7/oven/temp", structured)
	oven.Send("cell7/oven/temp", `{"specversion":"1.0"}`)
	for i := range 2000 {
		oven.Send("cell7/oven/temp", strconv.Itoa(i%300))
	}
	oven.Send("cell7/oven/temp", "302")
	wantAll(t, []string{string(oven.Next().Payload), string(oven.Next().Payload)}, `{"at":301.1}`, `{"at":302}`)
	d := rt.Agent("cell").Propose("check", "{}")
	wantIn(t, told(rt.Admin, "/v1/decisions/"+d.ID), "fact temp (event oven.temp): 302", "from mqtt/plc")
	if decisions := rt.Admin.Decisions(""); len(decisions) != 3 {
		t.Errorf("there are %d decisions, want 3", len(decisions))
	}
}

func TestABrokerWithTLSAndAccessRules(t *testing.T) {
	t.Parallel()
	dir, authority := t.TempDir(), certstest.New(t)
	cert, key := authority.Issue(filepath.Join(dir, "both"), time.Hour, "127.0.0.1")
	passwords, rules, address := filepath.Join(dir, "passwords"), filepath.Join(dir, "rules"), mqtttest.FreeAddress(t)
	if out, err := exec.CommandContext(t.Context(), needs.Program(t, "mosquitto_passwd"), "-b", "-c", passwords, "runtime", "correct-horse").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := os.WriteFile(rules, []byte("user runtime\ntopic readwrite cell7/oven/set\ntopic read cell7/#\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(address)
	mqtttest.Start(t, "listener "+port+" 127.0.0.1", "cafile "+authority.File, "certfile "+cert, "keyfile "+key,
		"require_certificate true", "password_file "+passwords, "acl_file "+rules)
	start := func(password, ca string) *runtimetest.Runtime {
		return startOven(t, fmt.Sprintf("url: mqtts://%s\n    username: runtime\n    password: %s\n    tls: {ca: %q, cert: %q, key: %q}", address, password, ca, cert, key))
	}
	cell := start("correct-horse", authority.File).Agent("cell")
	command(t, cell, "set_temp", "{}", call.Succeeded)
	wantIn(t, command(t, cell, "vent", "{}", call.Unknown).Executions[0].Error, "allowed to write and to read")
	wantIn(t, command(t, start("wrong-horse", authority.File).Agent("cell"), "vent", "{}", call.Failed).Executions[0].Error, "check username and password")
	wantIn(t, command(t, start("correct-horse", certstest.New(t).File).Agent("cell"), "vent", "{}", call.Failed).Executions[0].Error, "not trusted")
}
