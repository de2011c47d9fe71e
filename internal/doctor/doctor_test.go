package doctor

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/certs/certstest"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/disk"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/store"
)

const small = `
actions: {get_order: {effect: read}}
agents: {support: {owner: lead@example.com, boundary: {action: [read]}}}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func freeAddress(t *testing.T) string {
	address, err := child.FreeAddress()
	must(t, err)
	return address
}

// project writes a configuration and a policy that no server has used.
func project(t *testing.T, more, policy string) string {
	dir := t.TempDir()
	if !strings.Contains(more, "listen:") {
		more += "\nlisten: " + freeAddress(t)
	}
	must(t, os.WriteFile(filepath.Join(dir, "runtimeos.yaml"), []byte(more), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(policy), 0o600))
	return filepath.Join(dir, "runtimeos.yaml")
}

func examine(t *testing.T, path string) []Finding {
	return Run(t.Context(), Options{Config: path, Patience: time.Minute, Server: func() (string, *tls.Config, error) {
		cfg, err := config.Locate(path)
		if err != nil {
			return "", nil, err
		}
		return cfg.LocalURL(), nil, nil
	}})
}

// expect takes "status check: part of the text". Any other failure is unexpected.
func expect(t *testing.T, findings []Finding, wanted ...string) {
	t.Helper()
	var lines []string
	for _, f := range findings {
		if (f.Status == Fail || f.Status == Warn) && f.Fix == "" {
			t.Errorf("no fix for %+v", f)
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s %s %s", f.Status, f.Check, f.Message, f.Detail, f.Fix))
	}
	matches := func(line, want string) bool {
		head, part, _ := strings.Cut(want, ": ")
		return strings.HasPrefix(line, head+":") && strings.Contains(line, part)
	}
	for _, want := range wanted {
		if !slices.ContainsFunc(lines, func(line string) bool { return matches(line, want) }) {
			t.Errorf("want %q among:\n%s", want, strings.Join(lines, "\n"))
		}
	}
	for _, line := range lines {
		if strings.HasPrefix(line, "fail") && !slices.ContainsFunc(wanted, func(want string) bool { return matches(line, want) }) {
			t.Errorf("unexpected: %s", line)
		}
	}
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func TestItChangesNothing(t *testing.T) {
	upstream := "upstreams: {shop: {url: " + serve(t, shop.New().Handler()) + "}}\n"
	rt := runtimetest.Start(t, runtimetest.Options{Policy: runtimetest.RefundDesk(t), Config: upstream})
	expect(t, examine(t, rt.Config), "ok server: is ready", "ok upstream: shop (mcp) answers", "ok tools: agree on 7", "ok keys: complete", "ok store: holds", "ok clock: the server's")
	rt.Stop()
	for path, store := range map[string]string{rt.Config: "ok store: holds", project(t, upstream, small): "ok store: none yet"} {
		before := contents(t, filepath.Dir(path))
		expect(t, examine(t, path), "warn server: runtimeos serve", store)
		if after := contents(t, filepath.Dir(path)); !maps.Equal(before, after) {
			t.Errorf("the files changed: %v", slices.Sorted(maps.Keys(after)))
		}
	}
}

func TestMistakesInTheFiles(t *testing.T) {
	shopURL, down := serve(t, shop.New().Handler()), "http://"+freeAddress(t)
	withShop := "upstreams: {shop: {url: " + shopURL + "}}"
	agents := "\nagents: {support: {owner: lead@example.com, boundary: {action: [read, update]}}}\n"
	locked := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	ca, dir := certstest.New(t), t.TempDir()
	secure := func(name string, left time.Duration, host string) string {
		cert, key := ca.Issue(filepath.Join(dir, name), left, host)
		return fmt.Sprintf("tls: {cert: '%s', key: '%s'}", cert, key)
	}
	spec := filepath.Join(dir, "spec.json")
	must(t, os.WriteFile(spec, []byte(`{"openapi":"3.0.3","info":{"title":"a","version":"1"},"paths":{"/o":{"get":{"operationId":"get_order","responses":{"200":{"description":"it"}}}}}}`), 0o600))
	api := func(url string) string {
		return "upstreams: {a: {type: openapi, url: " + url + ", spec: '" + spec + "'}}"
	}
	for name, c := range map[string]struct {
		config, policy string
		want           []string
	}{
		"not YAML":              {"a: [", small, []string{"fail config: does not load", "skip server: RUNTIMEOS_URL to check the server"}},
		"an unset variable":     {"upstreams: {a: {url: '${DOCTOR_TEST_UNSET}'}}", small, []string{"fail config: DOCTOR_TEST_UNSET", "ok policy: loads", "skip upstream: not checked"}},
		"a broken policy":       {withShop, "rules: [", []string{"fail policy: policy.yaml:1", "ok upstream: shop"}},
		"an upstream down":      {"upstreams: {a: {url: " + down + "}}", small, []string{"fail upstream: a: ", "skip tools: until every upstream answers"}},
		"no such command":       {"upstreams: {a: {command: doctor-test-no-such-program}}", small, []string{"fail upstream: Run its command by hand", "fail upstream: its command and cwd"}},
		"a model's host":        {"upstreams: {a: {type: openai, url: " + down + "}, b: {type: anthropic, url: " + locked + "}}", small, []string{"fail upstream: a: ", "warn upstream: b answers HTTP 401"}},
		"an API":                {api(serve(t, http.NotFoundHandler())), small, []string{"ok upstream: a (openapi) answers", "ok tools: agree on 1 action"}},
		"an API that is down":   {api(down), small, []string{"fail upstream: a: "}},
		"an agent that is down": {"upstreams: {a: {type: a2a, url: " + down + "}}", small, []string{"fail upstream: a: "}},
		"a clash":               {"upstreams: {a: {url: " + shopURL + "}, b: {url: " + shopURL + "}}", small, []string{"fail tools: prefix: b_"}},
		"a misspelt action":     {withShop, "actions: {get_ordr: {effect: read}}" + agents, []string{`warn tools: Did you mean "get_order"?`, "warn tools: does not declare close_account"}},
		"a misspelt argument": {withShop, "actions: {refund: {effect: update, amount: args.ammount, currency: USD}}" + agents,
			[]string{`warn tools: args.ammount for refund`, `warn tools: Did you mean "amount"?`}},
		"a fact from nowhere": {withShop, "actions: {lookup: {effect: read}, refund: {effect: update, facts: {order: {call: lookup}}}}" + agents,
			[]string{"fail tools: calls lookup, which no upstream offers"}},
		"a port that is taken": {"listen: " + strings.TrimPrefix(locked, "http://"), small, []string{"fail server: not as a Runtime does"}},
		"plain HTTP":           {"listen: 0.0.0.0:" + strings.Split(freeAddress(t), ":")[1], small, []string{"warn tls: in clear", "warn config: Set `url`"}},
		"expired":              {secure("old", -time.Hour, "localhost"), small, []string{"fail tls: expired at"}},
		"expiring":             {secure("soon", 48*time.Hour, "localhost"), small, []string{"warn tls: expires at"}},
		"another name":         {secure("named", 900*time.Hour, "runtime.example.com"), small, []string{"ok tls: lasts until", "warn tls: Browsers will refuse"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, examine(t, project(t, c.config, c.policy)), c.want...) })
	}
}

func TestOnlyLikelySlipsInRulesAreWarnedOf(t *testing.T) {
	withShop := "upstreams: {shop: {url: " + serve(t, shop.New().Handler()) + "}}"
	const open = `
actions: {"*": {effect: read}}
agents: {support: {owner: lead@example.com, boundary: {action: [read]}}}
rules: [{id: r, then: stop, %s}]`
	for rule, want := range map[string]string{
		`action: refund`:                                "",
		`when: 'args.?amount.orValue(0) > 5'`:           "",
		`when: 'has(args.amount) && args.amount > 5'`:   "",
		`when: 'action == "refund" && args.amount > 5'`: "",
		`reason: 'Not {{ args.?amount.orValue(0) }}.'`:  "",
		`when: 'args.amount > 5'`:                       "whose schemas have no such argument",
		`when: 'args.?ammount.orValue(0) > 5'`:          `Did you mean "amount"?`,
		`action: get_order, when: 'has(args.amount)'`:   "args.amount for get_order, and shop's schema",
		`action: refnud`:                                `Did you mean "refund"?`,
		`action: reboot`:                                "names reboot, which only a glob declares",
	} {
		t.Run(rule, func(t *testing.T) {
			findings := slices.DeleteFunc(examine(t, project(t, withShop, fmt.Sprintf(open, rule))), func(f Finding) bool { return f.Check != "tools" })
			if len(findings) != 1 {
				t.Errorf("want one finding, got %+v", findings)
			}
			if want == "" {
				expect(t, findings, "ok tools: agree")
			} else {
				expect(t, findings, "warn tools: "+want)
			}
		})
	}
	for _, f := range examine(t, project(t, "", fmt.Sprintf(open, "action: reboot"))) {
		if f.Check == "tools" {
			t.Errorf("with no upstream, as for a hook: %+v", f)
		}
	}
}

func TestKeysAndStoreThatDoNotBelongTogether(t *testing.T) {
	rt, stranger := runtimetest.Start(t, runtimetest.Options{Policy: small}), runtimetest.Start(t, runtimetest.Options{Policy: small})
	rt.Stop()
	early := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(early, os.DirFS(filepath.Join(rt.Dir, "data"))))
	rt.Restart()
	rt.Agent("support").Propose("get_order", `{}`)
	rt.Stop()
	with := func(keys, store string, more ...string) []Finding {
		return examine(t, project(t, fmt.Sprintf("keys: '%s'\nstore: '%s'\n%s", keys, store, strings.Join(more, "")), small))
	}
	keys, data := filepath.Join(rt.Dir, "keys"), filepath.Join(rt.Dir, "data")
	expect(t, with(keys, early), "fail store: gone back in time")
	expect(t, with(keys, "elsewhere"), "fail store: There is no store")
	expect(t, with("elsewhere", data), "fail keys: no ledger.pub")
	expect(t, with(filepath.Join(stranger.Dir, "keys"), data), "fail keys: this store's keys folder")
	expect(t, with(keys, data, "listen: ", strings.TrimPrefix(stranger.URL, "http://")), "fail server: another ledger")
	if runtime.GOOS != "windows" {
		must(t, os.Chmod(filepath.Join(keys, "permit.key"), 0o644))
		must(t, os.Chmod(filepath.Join(keys, "hash.key"), 0o640))
		expect(t, with(keys, data), "fail keys: permit.key is open to every user", "warn keys: hash.key is open to its group")
	}
}

func TestASiteAndItsCentreAnswerOnlyForTheirOwn(t *testing.T) {
	centre := runtimetest.Start(t, runtimetest.Options{Policy: `
actions:
  get_order: {effect: read}
  look_up: {effect: read}
  heat: {effect: update}
  audit: {effect: update, facts: {books: {call: look_up}}}
agents:
  oven: {owner: lead@example.com, boundary: {action: [get_order, heat]}}
  office: {owner: lead@example.com, boundary: {action: [audit]}}
triggers:
  - {id: warm-up, event: cold, agent: oven, propose: {action: heat}}
  - {id: month-end, event: closing, agent: office, propose: {action: audit}}
sites:
  plant: {agents: [oven], lease: 24h}
`})
	expect(t, examine(t, centre.Config), "fail triggers: month-end proposes audit")
	site := runtimetest.Start(t, runtimetest.Options{Config: "upstreams: {shop: {url: " + serve(t, shop.New().Handler()) + "}}\n" + centre.Edge("plant", centre.URL)})
	expect(t, examine(t, site.Config), "fail triggers: warm-up proposes heat", "warn tools: That is right if no agent takes audit here")
}

func TestAFixCanBePasted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	path := filepath.Join(t.TempDir(), "my site.key")
	must(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o644)))
	e := &exam{}
	e.checkSecret("tls", path)
	expect(t, e.findings, "fail tls: chmod 600 '"+path+"',")
}

func TestClocks(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: small, Now: time.Now().Add(time.Hour)})
	expect(t, examine(t, rt.Config), "fail clock: behind the ledger's last record")
	var e exam
	now := time.Now()
	e.compareClock("a", now.Add(5*time.Second), now, now.Add(10*time.Second))
	e.compareClock("b", now.Add(5*time.Second), now, now)
	e.compareClock("c", now.Add(-time.Minute), now, now)
	expect(t, e.findings, "ok clock: agrees with a's", "warn clock: 5s behind b's", "fail clock: 1m0s ahead of c's")
}

func TestThresholds(t *testing.T) {
	for free, want := range map[int64]string{1 << 20: "fail disk: Only outcomes", 200 << 20: "warn disk: 200 MiB is free", 1 << 30: "ok disk: 128 MiB"} {
		var e exam
		e.reportSpace(disk.Space{Free: free, Total: 1 << 40})
		expect(t, e.findings, want)
	}
	for r, want := range map[store.Replication]string{
		{SynchronousCommit: "on"}:                                              "fail replication: fsync = on",
		{SynchronousCommit: "off", Fsync: true}:                                "fail replication: synchronous_commit = on",
		{SynchronousCommit: "on", Fsync: true}:                                 "warn replication: No standby",
		{SynchronousCommit: "on", Fsync: true, Standbys: 1}:                    "warn replication: No commit waits",
		{SynchronousCommit: "local", Fsync: true, Standbys: 1, Synchronous: 1}: "warn replication: No commit waits",
		{SynchronousCommit: "on", Fsync: true, Standbys: 2, Synchronous: 1}:    "ok replication: 1 of 2",
	} {
		var e exam
		e.reportReplication(r)
		expect(t, e.findings, want)
	}
}

func TestWitnessesAreJudgedByTheirLastAnswer(t *testing.T) {
	e := exam{config: &config.Config{Keys: t.TempDir()}}
	k, err := keys.Open(e.config.Keys)
	must(t, err)
	must(t, k.SaveWitnesses([]keys.Witnessed{
		{Key: "good", Size: 12, Time: time.Now()},
		{Key: "down", Problem: "refused", Since: time.Now()},
		{Key: "forked", Problem: "it has 40 records", Forked: true},
		{Key: "removed", Problem: "it has 40 records", Forked: true},
	}))
	for _, name := range []string{"good", "down", "forked", "new"} {
		e.config.Witnesses = append(e.config.Witnesses, config.Witness{Name: name, Key: name})
	}
	e.checkWitnesses()
	expect(t, e.findings, "ok witness: good cosigned 12 records", "warn witness: down has not cosigned", "fail witness: forked has seen another history", "warn witness: new has not been asked")
}

func TestPostgreSQL(t *testing.T) {
	url := pgtest.URL(t)
	expect(t, examine(t, project(t, "store: '"+url+"'", small)), "ok store: none yet")
	rt := runtimetest.Start(t, runtimetest.Options{Policy: small, Store: url})
	// The tests' server does not sync its writes.
	expect(t, examine(t, rt.Config), "ok store: holds", "ok clock: the database's", "fail replication: fsync off")

	findings := examine(t, project(t, "store: postgres://runtime:a-password@"+freeAddress(t)+"/ledger", small))
	if expect(t, findings, "fail store: Check that the database is running"); strings.Contains(fmt.Sprint(findings), "a-password") {
		t.Errorf("the password is shown: %v", findings)
	}
}
