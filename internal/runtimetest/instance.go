package runtimetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Instance is what a Runtime and a Process share: the files, and ways to call the server.
type Instance struct {
	URL    string  // the base URL, which a restart keeps
	Dir    string  // holds runtimeos.yaml, policy.yaml, keys and data
	Config string  // the path of runtimeos.yaml
	Store  string  // the store's folder or URL
	Admin  *Client // has the first admin token

	t    testing.TB
	more string // Options.Config
	http *http.Client
	log  logBuffer
}

func newInstance(t testing.TB, o Options) *Instance {
	t.Helper()
	in := &Instance{
		t:    t,
		Dir:  t.TempDir(),
		http: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
	}
	in.Config = filepath.Join(in.Dir, "runtimeos.yaml")
	in.Store, in.more = o.Store, o.Config
	if first := o.ReplicaOf; first != nil {
		in.Store = cmp.Or(o.Store, first.Store)
		in.must(os.Rename(first.CopyKeys(), filepath.Join(in.Dir, "keys")))
	} else if in.configures("edge") {
		in.Store = filepath.Join(in.Dir, "data")
	} else if in.Store == "" {
		in.Store = pgtest.Or(t, filepath.Join(in.Dir, "data"))
	}
	in.WriteFile("policy.yaml", o.Policy)
	for name, text := range o.Files {
		in.WriteFile(name, text)
	}
	return in
}

// CopyKeys returns a new folder with what the keys folder holds now.
func (in *Instance) CopyKeys() string {
	in.t.Helper()
	from, to := filepath.Join(in.Dir, "keys"), filepath.Join(in.t.TempDir(), "keys")
	in.must(os.Mkdir(to, 0o700))
	files, err := os.ReadDir(from)
	in.must(err)
	for _, file := range files {
		// A checkpoint that is being saved comes and goes.
		if text, err := os.ReadFile(filepath.Join(from, file.Name())); err == nil {
			in.must(os.WriteFile(filepath.Join(to, file.Name()), text, 0o600))
		}
	}
	return to
}

// RefundDesk returns the policy of examples/refund-desk.
func RefundDesk(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(needs.Root(t), "examples", "refund-desk", "policy.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (in *Instance) must(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

// configures reports whether Options.Config has a top-level key.
func (in *Instance) configures(key string) bool { return strings.Contains("\n"+in.more, "\n"+key+":") }

// writeConfig writes each key on a line of its own, with JSON as its value.
func (in *Instance) writeConfig(listen string, hold time.Duration, upstreams []config.Upstream) {
	in.t.Helper()
	file := map[string]any{"listen": listen, "store": "data", "keys": "keys", "policy": "policy.yaml"}
	if config.IsPostgres(in.Store) {
		file["store"] = in.Store
	}
	if in.configures("edge") {
		delete(file, "policy")
	}
	if hold != 0 {
		file["hold"] = max(hold, 0).String()
	}
	named := map[string]any{}
	for _, u := range upstreams {
		entry := struct {
			Prefix  string            `json:"prefix,omitempty"`
			Command string            `json:"command,omitempty"`
			Args    []string          `json:"args,omitempty"`
			Env     map[string]string `json:"env,omitempty"`
			URL     string            `json:"url,omitempty"`
			Headers map[string]string `json:"headers,omitempty"`
			Timeout string            `json:"timeout,omitempty"`
		}{u.Prefix, u.Command, u.Args, u.Env, u.URL, u.Headers, ""}
		if u.Timeout != 0 {
			entry.Timeout = u.Timeout.String()
		}
		named[u.Name] = entry
		file["upstreams"] = named
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(file)) {
		if !in.configures(key) {
			value, err := json.Marshal(file[key])
			in.must(err)
			fmt.Fprintf(&text, "%s: %s\n", key, value)
		}
	}
	in.WriteFile("runtimeos.yaml", text.String()+in.more)
}

func (in *Instance) started(url string) {
	in.t.Helper()
	if in.Admin != nil {
		return
	}
	token, err := keys.ReadAdminToken(filepath.Join(in.Dir, "keys"))
	in.must(err)
	in.URL, in.Admin = url, in.As(token)
}

// finish checks the ledger of a stopped server as an auditor would.
func (in *Instance) finish() {
	in.t.Helper()
	defer func() {
		if log := in.Log(); in.t.Failed() && log != "" {
			in.t.Logf("the end of the Runtime's log:\n%s", log[max(0, len(log)-4000):])
		}
	}()
	if in.Admin == nil {
		return
	}
	key, err := keys.ReadVerifierKey(filepath.Join(in.Dir, "keys"))
	in.must(err)
	if _, err := ledger.Verify(bytes.NewReader(in.Export()), ledger.VerifyOptions{Key: key}); err != nil {
		in.t.Errorf("the ledger does not verify: %v", err)
	}
}

// Export reads the ledger from the store, whether or not the server is running.
func (in *Instance) Export() []byte {
	in.t.Helper()
	ctx := context.Background()
	k, err := keys.Open(filepath.Join(in.Dir, "keys"))
	in.must(err)
	st, err := store.Read(ctx, in.Store)
	in.must(err)
	defer func() { _ = st.Close() }()
	var out bytes.Buffer
	in.must(lifecycle.Export(ctx, st, k, &out))
	return out.Bytes()
}

// WriteFile replaces a file under Dir in one step.
func (in *Instance) WriteFile(name, text string) {
	in.t.Helper()
	path := filepath.Join(in.Dir, filepath.FromSlash(name))
	in.must(os.MkdirAll(filepath.Dir(path), 0o750))
	in.must(os.WriteFile(path+".new", []byte(text), 0o600))
	in.must(os.Rename(path+".new", path))
}

// SetPolicy rewrites policy.yaml with a good policy, and waits until it is the active one.
func (in *Instance) SetPolicy(text string) {
	in.t.Helper()
	in.WriteFile("policy.yaml", text)
	want, err := policy.Load(filepath.Join(in.Dir, "policy.yaml"))
	in.must(err)
	in.AwaitPolicy(func(p view.Policy) bool { return p.Digest == want.Digest && p.Error == "" })
}

// AwaitPolicy waits until GET /v1/policy answers with something that ok accepts.
func (in *Instance) AwaitPolicy(ok func(view.Policy) bool) (p view.Policy) {
	in.t.Helper()
	Eventually(in.t, "the policy is reloaded", func() bool {
		p = Get[view.Policy](in.Admin, "/v1/policy")
		return ok(p)
	})
	return p
}

// Eventually polls for what gives no signal, and fails the test if it does not come.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Log returns all that the server has logged, over every restart.
func (in *Instance) Log() string {
	in.log.mu.Lock()
	defer in.log.mu.Unlock()
	return in.log.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
