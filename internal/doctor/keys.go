package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

// checkKeys returns the keys and their last checkpoint, each if it can be read.
func (e *exam) checkKeys() (*keys.Keys, *ledger.Checkpoint) {
	dir := e.config.Keys
	// Opening a folder that has no public key would write to it.
	if _, err := keys.ReadVerifierKey(dir); errors.Is(err, fs.ErrNotExist) {
		e.ok("keys", "There are none yet; the first start makes them in %s.", dir)
		return nil, nil
	}
	before := len(e.findings)
	e.checkKeyPermissions()
	k, err := keys.Open(dir)
	var known *ledger.Checkpoint
	if err == nil {
		known, err = k.Checkpoint()
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		e.add("keys", Fail, sentence(err), "Run this as the server's user, who must own "+dir+".")
	case err != nil:
		e.add("keys", Fail, sentence(err), "Restore the keys folder from a backup. New keys cannot continue this ledger.")
	case len(e.findings) == before && runtime.GOOS == "windows":
		e.ok("keys", "%s is complete. Its access list is not checked.", dir)
	case len(e.findings) == before:
		e.ok("keys", "%s is complete, and only its owner can read the secrets.", dir)
	}
	if err == nil {
		e.checkNextKeys(k)
	}
	return k, known
}

// checkNextKeys lets an operator see that a replica is ready for a rotation.
func (e *exam) checkNextKeys(k *keys.Keys) {
	if next, err := k.Next(); err != nil {
		e.add("keys", Warn, sentence(err), "Copy next.key again from the machine that prepared it, before you rotate.")
	} else if next != nil {
		e.ok("keys", "It is prepared for a rotation to %s.", next.Ledger.VerifierKey())
	}
}

func (e *exam) checkKeyPermissions() {
	dir := e.config.Keys
	if open := openTo(dir, 0o022); open != "" {
		e.add("keys", Warn, "Other users may write to the keys folder"+open, "chmod 700 "+screen.Quote(dir))
	}
	entries, _ := os.ReadDir(dir) // Opening the keys reports a folder that cannot be read.
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".key") || strings.HasSuffix(entry.Name(), ".token") {
			e.checkSecret("keys", filepath.Join(dir, entry.Name()))
		}
	}
}

// checkSecret only warns of a file that its group can read, which is how a mounted
// secret reaches a container's user.
func (e *exam) checkSecret(check, path string) {
	if open := openTo(path, 0o006); open != "" {
		e.add(check, Fail, path+" is open to every user of this machine"+open, "chmod 600 "+screen.Quote(path)+", and treat it as stolen if anyone may have read it.")
	} else if open := openTo(path, 0o060); open != "" {
		e.add(check, Warn, path+" is open to its group"+open, "chmod 600 "+screen.Quote(path)+", unless only the server is in that group.")
	}
}

// openTo returns the end of a sentence that gives a file's mode, if it has any of these bits.
func openTo(path string, bits fs.FileMode) string {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS == "windows" || info.Mode().Perm()&bits == 0 {
		return ""
	}
	return fmt.Sprintf(" (mode %o).", info.Mode().Perm())
}
