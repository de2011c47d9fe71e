package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
)

func TestWitnesses(t *testing.T) {
	const key = "witness.example+b8102980+Aa8Go+MpFxTk81bBnJsVzRlR7G5mYqp3vgdUfyiTgzQd"
	load := func(entries ...string) (*config.Config, error) {
		path := filepath.Join(t.TempDir(), "runtimeos.yaml")
		if err := os.WriteFile(path, []byte("witnesses:\n  - "+strings.Join(entries, "\n  - ")), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Load(path)
	}
	good := "{url: 'https://w.example/a/add-checkpoint', key: " + key + "}"
	want := config.Witness{Name: "witness.example", Key: key, URL: "https://w.example/a", Every: 10 * time.Second}
	if c, err := load(good); err != nil || len(c.Witnesses) != 1 || c.Witnesses[0] != want {
		t.Errorf("got %+v, %v", c, err)
	}
	for entry, want := range map[string]string{
		good:                                 "an earlier witness has this key",
		"{url: w.example, key: " + key + "}": "must be a whole address",
		"{url: 'https://w.example', key: a}": "not a witness's public key",
		"{url: 'https://w.example', key: a, every: 10ms}": "at least 1s",
	} {
		if _, err := load(good, entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
