package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Checkpoint returns the last checkpoint that was saved, or nil if none was.
func (k *Keys) Checkpoint() (*ledger.Checkpoint, error) {
	signed, err := k.SignedCheckpoint()
	if signed == nil {
		return nil, err
	}
	c, err := k.OpenCheckpoint(signed)
	if err != nil {
		return nil, damaged(k.folder.path(checkpointFile), err)
	}
	return &c, nil
}

// OpenCheckpoint reads a checkpoint that any of the folder's keys signed, retired ones too.
func (k *Keys) OpenCheckpoint(signed []byte) (ledger.Checkpoint, error) {
	c, err := ledger.OpenCheckpoint(signed, k.Current().Ledger.VerifierKey())
	if err == nil {
		return c, nil
	}
	pairs, _ := k.pairs() // The error to report is the current key's.
	for _, p := range pairs {
		if c, err := ledger.OpenCheckpoint(signed, p.Ledger.VerifierKey()); err == nil {
			return c, nil
		}
	}
	return c, err
}

// SignedCheckpoint returns the saved checkpoint's text, unchecked, or nil if there is none.
func (k *Keys) SignedCheckpoint() ([]byte, error) {
	text, err := k.folder.read(checkpointFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the last checkpoint: %w", err)
	}
	return []byte(text + "\n"), nil
}

// SaveCheckpoint replaces the saved checkpoint, atomically and durably, with
// one that these keys signed. The caller decides whether it may be an earlier one.
func (k *Keys) SaveCheckpoint(note []byte) error {
	if _, err := k.OpenCheckpoint(note); err != nil {
		return fmt.Errorf("saving a checkpoint: %w", err)
	}
	k.saving.Lock()
	defer k.saving.Unlock()
	return k.folder.write(checkpointFile, string(note))
}

// AdminToken returns the saved admin token, or "" if there is none.
func (k *Keys) AdminToken() (string, error) { return readAdminToken(k.folder) }

// SaveAdminToken replaces the saved admin token, atomically and durably.
func (k *Keys) SaveAdminToken(secret string) error {
	if !isToken(secret) {
		return errors.New("saving the admin token: a token is one word")
	}
	return k.folder.write(adminTokenFile, secret)
}

// ReadAdminToken returns the admin token in dir, or "" if there is none. It
// creates nothing, and reads no private key.
func ReadAdminToken(dir string) (string, error) { return readAdminToken(disk(dir)) }

func readAdminToken(f folder) (string, error) {
	token, err := f.read(adminTokenFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("reading the admin token: %w", err)
	case !isToken(token):
		return "", damaged(f.path(adminTokenFile), errors.New("it does not hold one token"))
	}
	return token, nil
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
}

// ReadVerifierKey returns the ledger's public key in dir. It creates nothing,
// and reads no private key. If there is none, the error wraps fs.ErrNotExist.
func ReadVerifierKey(dir string) (string, error) {
	key, err := disk(dir).read(verifierKeyFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no ledger key yet, which `runtimeos serve` creates: %w", err)
	case err != nil:
		return "", fmt.Errorf("reading the ledger's public key: %w", err)
	case ledger.CheckKey(key) != nil:
		return "", damaged(disk(dir).path(verifierKeyFile), errors.New("it is not a public key"))
	}
	return key, nil
}
