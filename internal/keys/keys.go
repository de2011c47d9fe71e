// Package keys keeps the Runtime's secrets and its last checkpoint in a folder
// outside the store, so that restoring the store does not roll them back.
package keys

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/permit"
)

const hashKeySize = 32

// Keys are one ledger's secrets. They are safe for concurrent use.
type Keys struct {
	current atomic.Pointer[Pair]
	hashKey []byte
	macs    sync.Pool // of HMACs under hashKey: making one costs more than using it
	folder  folder
	saving  sync.Mutex // orders the writers of the folder
	midway  bool       // a crash left a rotation's files half replaced
}

// secret is one key file: how it is made, and how it is read into Keys.
type secret struct {
	file     string
	generate func() (string, error)
	load     func(k *Keys, text string) error
}

var secrets = []secret{
	{ledgerKeyFile, ledger.GenerateKey, func(k *Keys, text string) error { return k.Current().loadLedgerKey(text) }},
	{permitKeyFile, generatePermitKey, func(k *Keys, text string) error { return k.Current().loadPermitKey(text) }},
	{hashKeyFile, generateHashKey, loadHashKey},
}

// Open reads the keys in dir, and creates the folder and the keys if they are
// new. It never replaces a key that is damaged, or one that was lost after use.
func Open(dir string) (*Keys, error) {
	f := disk(dir)
	// A complete folder needs no lock, so it may be read-only.
	if !exists(f, verifierKeyFile) {
		unlock, err := f.prepare()
		if err != nil {
			return nil, fmt.Errorf("preparing the keys folder: %w", err)
		}
		defer unlock()
	}
	return open(f)
}

// Exist reports whether a folder has a ledger's key, so that Open would make none.
func Exist(dir string) bool { return exists(disk(dir), ledgerKeyFile) }

// Ephemeral returns new keys that live only in memory.
func Ephemeral() *Keys {
	k, err := open(new(memory))
	if err != nil {
		panic(err) // Neither memory nor crypto/rand fails.
	}
	return k
}

// open reads the keys, and makes those that a first start has yet to write.
// ledger.pub is written last: a crash before it leaves keys that were never used.
func open(f folder) (*Keys, error) {
	k := &Keys{folder: f}
	k.current.Store(&Pair{})
	used := exists(f, verifierKeyFile) || exists(f, checkpointFile)
	for _, s := range secrets {
		text, err := f.read(s.file)
		if errors.Is(err, fs.ErrNotExist) {
			if used {
				return nil, fmt.Errorf("%s is missing, and a new key would not fit this ledger; restore it from a backup", f.path(s.file))
			}
			if text, err = s.generate(); err == nil {
				err = f.write(s.file, text)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("opening the keys: %w", err)
		}
		if err := s.load(k, text); err != nil {
			return nil, damaged(f.path(s.file), err)
		}
	}
	own := k.Current().Ledger.VerifierKey()
	if next, _ := k.Next(); next.is(own) { // One that is damaged matters only to a rotation, which says so.
		k.current.Store(next)
		k.midway = true
		return k, nil
	}
	switch public, err := f.read(verifierKeyFile); {
	case errors.Is(err, fs.ErrNotExist):
		if err := f.write(verifierKeyFile, own); err != nil {
			return nil, fmt.Errorf("opening the keys: %w", err)
		}
	case err != nil:
		return nil, fmt.Errorf("opening the keys: %w", err)
	case public != own:
		return nil, fmt.Errorf("%s is not the public half of %s; restore the one that changed, or delete %s to have it written again",
			f.path(verifierKeyFile), ledgerKeyFile, verifierKeyFile)
	}
	return k, nil
}

func exists(f folder, name string) bool {
	_, err := f.read(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged: %w; restore it from a backup", path, cause)
}

func (p *Pair) loadLedgerKey(text string) (err error) {
	p.ledgerText = text
	p.Ledger, err = ledger.NewSigner(text)
	return err
}

func generatePermitKey() (string, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), err
}

func (p *Pair) loadPermitKey(text string) error {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return errors.New("it is not a PEM private key")
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(ed25519.PrivateKey)
	if err != nil || !ok {
		return errors.New("it is not an Ed25519 private key")
	}
	p.permitText = text
	p.Permit, err = permit.NewSigner(key)
	return err
}

func generateHashKey() (string, error) {
	key := make([]byte, hashKeySize)
	_, err := rand.Read(key)
	return base64.StdEncoding.EncodeToString(key), err
}

func loadHashKey(k *Keys, text string) (err error) {
	if k.hashKey, err = base64.StdEncoding.DecodeString(text); err != nil || len(k.hashKey) != hashKeySize {
		return fmt.Errorf("it is not %d bytes in base64", hashKeySize)
	}
	return nil
}

// Public returns the current keys that verify checkpoints and permits.
func (k *Keys) Public() ledger.PublicKeys { return k.Current().Public() }

// Hash returns a keyed hash of 128 bits in base64url. It stands for parts in a
// leaf, where they must be matched but never guessed.
func (k *Keys) Hash(domain string, parts ...string) string {
	return base64.RawURLEncoding.EncodeToString(k.mac('h', domain, parts)[:16])
}

// Secret derives 32 secret bytes from parts. No Hash tells anything about them.
func (k *Keys) Secret(parts ...string) []byte { return k.mac('s', "", parts) }

// mac prefixes each string with its length, so that no two lists hash alike.
func (k *Keys) mac(use byte, domain string, parts []string) []byte {
	message := appendPart(append(make([]byte, 0, 128), use), domain)
	for _, part := range parts {
		message = appendPart(message, part)
	}
	h, ok := k.macs.Get().(hash.Hash)
	if !ok {
		h = hmac.New(sha256.New, k.hashKey)
	}
	defer k.macs.Put(h)
	h.Reset()
	h.Write(message)
	return h.Sum(nil)
}

func appendPart(message []byte, part string) []byte {
	return append(binary.AppendUvarint(message, uint64(len(part))), part...)
}
