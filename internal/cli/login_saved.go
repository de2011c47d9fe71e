package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
)

// loginFile returns where the token for one server is kept, and for no other.
func loginFile(address string) (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("finding where to keep the token: %w", err)
	}
	sum := sha256.Sum256([]byte(address))
	return filepath.Join(dir, "runtimeos", fmt.Sprintf("%x.token", sum[:12])), nil
}

func saveLogin(address, token string) error {
	path, err := loginFile(address)
	if err != nil {
		return err
	}
	return writeSecret(path, []byte(token+"\n"))
}

// personClient is client for a command that a person runs. The token that login
// kept comes after one that was given, and before the admin's.
func (a *app) personClient() (*remote.Client, error) {
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	path, err := loginFile(address)
	if err != nil || a.tokenSource() != "" {
		return a.client()
	}
	token, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return a.client()
	}
	if err != nil {
		return nil, err
	}
	a.savedLogin = path
	return &remote.Client{URL: address, Token: strings.TrimSpace(string(token))}, nil
}
