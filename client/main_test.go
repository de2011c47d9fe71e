package client_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/server"
)

// TestMain serves a Runtime for the examples, and names it in the environment.
func TestMain(m *testing.M) {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "client"))
	file := filepath.Join(dir, "runtimeos.yaml")
	check(os.CopyFS(dir, os.DirFS("testdata")))
	check(os.WriteFile(file, []byte("listen: 127.0.0.1:0\n"), 0o600))
	cfg := must(config.Load(file))
	s := must(server.Start(ctx, cfg, server.Options{Log: slog.New(slog.DiscardHandler)}))
	admin := must(client.New(client.Options{URL: s.URL(), Token: must(keys.ReadAdminToken(cfg.Keys))}))
	check(os.Setenv("RUNTIMEOS_URL", s.URL()))
	for variable, holder := range map[string]map[string]string{
		"RUNTIMEOS_TOKEN": {"role": "agent", "name": "clerk"},
		"MANAGER_TOKEN":   {"role": "person", "name": "lead@example.com"},
		"EXECUTOR_TOKEN":  {"role": "executor", "name": "bank"},
	} {
		var issued struct{ Token string }
		check(admin.Do(ctx, http.MethodPost, "/v1/tokens", holder, &issued))
		check(os.Setenv(variable, issued.Token))
	}
	m.Run()
	check(errors.Join(s.Close(ctx), os.RemoveAll(dir)))
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func TestTheDocsShowTheExamples(t *testing.T) {
	flat := strings.NewReplacer("\t", "")
	examples := flat.Replace(string(must(os.ReadFile("example_test.go"))))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/sdks.md"))), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no Go")
	}
	for _, block := range blocks {
		if !strings.Contains(examples, flat.Replace(block[1])) {
			t.Errorf("no example runs:\n%s", block[1])
		}
	}
}
