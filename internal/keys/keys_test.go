package keys_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

// TestMain lets a test run this binary as another process that opens a folder.
func TestMain(m *testing.M) {
	if dir := os.Getenv("KEYS_TEST_OPEN"); dir != "" {
		fmt.Print(identity(must(keys.Open(dir))))
		return
	}
	m.Run()
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// identity depends on all three keys.
func identity(k *keys.Keys) string {
	return fmt.Sprintf("%s %s %s", k.Public().Ledger, k.Public().Permit, k.Hash("d", "x"))
}

func TestProcessesThatStartTogetherShareTheKeys(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "keys")
	var group errgroup.Group
	got := make([][]byte, 8)
	for i := range got {
		group.Go(func() (err error) {
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), "KEYS_TEST_OPEN="+dir)
			got[i], err = cmd.Output()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	want := identity(must(keys.Open(dir)))
	for _, g := range got {
		if string(g) != want {
			t.Errorf("got %s, want %s", g, want)
		}
	}
}

func TestOnlyTheOwnerCanRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	premade := filepath.Join(t.TempDir(), "keys")
	check(os.Mkdir(premade, 0o755))
	for _, dir := range []string{filepath.Join(t.TempDir(), "keys"), premade} {
		k := must(keys.Open(dir))
		check(k.SaveAdminToken("secret"))
		check(k.SaveCheckpoint(must(k.Current().Ledger.Sign(1, ledger.Hash{}))))
		got := must(os.Stat(dir)).Mode().String()
		for _, e := range must(os.ReadDir(dir)) {
			got += fmt.Sprintf(" %s:%o", e.Name(), must(e.Info()).Mode())
		}
		if want := "drwx------ .lock:600 admin.token:600 checkpoint:600 hash.key:600 ledger.key:600 ledger.pub:600 permit.key:600"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDamagedFileIsReportedAndKept(t *testing.T) {
	for _, name := range []string{"ledger.key", "ledger.pub", "permit.key", "hash.key", "checkpoint", "admin.token"} {
		for _, content := range []string{"", "\x00\x00\x00", "two words"} {
			dir := t.TempDir()
			must(keys.Open(dir))
			path := filepath.Join(dir, name)
			check(os.WriteFile(path, []byte(content), 0o600))
			k, err := keys.Open(dir)
			if err == nil {
				_, checkpointErr := k.Checkpoint()
				_, tokenErr := k.AdminToken()
				err = errors.Join(checkpointErr, tokenErr)
			}
			if err == nil || !strings.Contains(err.Error(), path) || string(must(os.ReadFile(path))) != content {
				t.Errorf("%s holding %q: got %v", name, content, err)
			}
		}
	}
}

func TestLostKeyIsNotReplaced(t *testing.T) {
	for _, name := range []string{"ledger.key", "permit.key", "hash.key"} {
		dir := t.TempDir()
		must(keys.Open(dir))
		check(os.Remove(filepath.Join(dir, name)))
		if _, err := keys.Open(dir); err == nil || !strings.Contains(err.Error(), name+" is missing") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestInterruptedFirstStartIsFinished(t *testing.T) {
	dir := t.TempDir()
	want := must(keys.Open(dir)).Public().Ledger
	for _, name := range []string{"permit.key", "hash.key", "ledger.pub"} {
		check(os.Remove(filepath.Join(dir, name)))
	}
	if got := must(keys.Open(dir)).Public().Ledger; got != want || must(keys.ReadVerifierKey(dir)) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFilesSavedOnWindows(t *testing.T) {
	dir := t.TempDir()
	k := must(keys.Open(dir))
	check(k.SaveCheckpoint(must(k.Current().Ledger.Sign(7, ledger.Hash{}))))
	for _, e := range must(os.ReadDir(dir)) {
		path := filepath.Join(dir, e.Name())
		check(os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(must(os.ReadFile(path))), "\n", "\r\n")), 0o600))
	}
	if again := must(keys.Open(dir)); identity(again) != identity(k) || must(again.Checkpoint()).Size != 7 {
		t.Error("the keys changed")
	}
}

func TestCheckpointAndAdminToken(t *testing.T) {
	for _, k := range []*keys.Keys{must(keys.Open(t.TempDir())), keys.Ephemeral()} {
		if must(k.Checkpoint()) != nil || must(k.AdminToken()) != "" {
			t.Fatal("new keys have a checkpoint or a token")
		}
		for _, size := range []int64{1, 9} {
			signed, token := must(k.Current().Ledger.Sign(size, ledger.Hash{1})), fmt.Sprint("token", size)
			check(errors.Join(k.SaveCheckpoint(signed), k.SaveAdminToken(token)))
			if k.SaveCheckpoint(must(keys.Ephemeral().Current().Ledger.Sign(2, ledger.Hash{}))) == nil || k.SaveAdminToken("") == nil {
				t.Error("saved another ledger's checkpoint, or an empty token")
			}
			if must(k.Checkpoint()).Size != size || !bytes.Equal(must(k.SignedCheckpoint()), signed) || must(k.AdminToken()) != token {
				t.Errorf("size %d: did not read what was saved", size)
			}
		}
	}
}

func TestReadersCreateNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	if _, err := keys.ReadVerifierKey(dir); !errors.Is(err, fs.ErrNotExist) || must(keys.ReadAdminToken(dir)) != "" {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder: got %v", err)
	}
	check(must(keys.Open(dir)).SaveAdminToken("secret"))
	if got := must(keys.ReadAdminToken(dir)); got != "secret" {
		t.Errorf("got %q", got)
	}
}

func TestHashesDiffer(t *testing.T) {
	k := keys.Ephemeral()
	secret := func(parts ...string) string { return base64.RawURLEncoding.EncodeToString(k.Secret(parts...)[:16]) }
	seen := map[string]int{}
	for i, h := range []string{
		k.Hash("d"), k.Hash("d", ""), k.Hash("d", "ab"), k.Hash("d", "a", "b"), k.Hash("da", "b"), k.Hash("d", "a\x01b"),
		k.Hash("", "d"), secret("d"), secret("d", "ab"), keys.Ephemeral().Hash("d"),
	} {
		if j, ok := seen[h]; ok || len(h) != 22 {
			t.Errorf("hash %d is %q, and hash %d may be too", i, h, j)
		}
		seen[h] = i
	}
}

// Leaves hold these hashes, so a change would forget every once key and total.
func TestHashIsPinned(t *testing.T) {
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, "hash.key"), []byte(base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
	if got, want := must(keys.Open(dir)).Hash("once", "refund", "A2"), "VqtBqSv04e_jybHKYMe59Q"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkHash(b *testing.B) {
	k := keys.Ephemeral()
	for b.Loop() {
		k.Hash("once", "refund", "A2")
	}
}
