package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/permit"
)

const (
	nextKeyFile = "next.key"
	// retiredFiles are named by the id of their ledger key.
	retiredFiles = "retired-*.key"
)

// ErrNoSuchKey means that the folder lacks the private half of a ledger key.
var ErrNoSuchKey = errors.New("the keys folder does not hold that key")

// Pair is the two keys that are rotated together. The ledger says which pair is in force.
type Pair struct {
	Ledger *ledger.Signer
	Permit *permit.Signer

	ledgerText, permitText string
}

// Public returns the keys that verify the pair's checkpoints and permits.
func (p *Pair) Public() ledger.PublicKeys {
	return ledger.PublicKeys{Ledger: p.Ledger.VerifierKey(), Permit: p.Permit.JWK()}
}

func (p *Pair) is(verifierKey string) bool { return p != nil && p.Ledger.VerifierKey() == verifierKey }

// text is the pair as one file, which can be written and copied in one step.
func (p *Pair) text() string { return p.ledgerText + "\n" + p.permitText }

func parsePair(text string) (*Pair, error) {
	p := &Pair{}
	first, rest, _ := strings.Cut(text, "\n")
	if err := p.loadLedgerKey(strings.TrimSpace(first)); err != nil {
		return nil, err
	}
	return p, p.loadPermitKey(rest)
}

// readPair returns nil if there is no such file.
func readPair(f folder, name string) (*Pair, error) {
	text, err := f.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("opening the keys: %w", err)
	}
	p, err := parsePair(text)
	if err != nil {
		return nil, damaged(f.path(name), err)
	}
	return p, nil
}

// Current returns the pair that the folder last knew to be in force.
func (k *Keys) Current() *Pair { return k.current.Load() }

// Next returns the pair that waits to take over, or nil.
func (k *Keys) Next() (*Pair, error) { return readPair(k.folder, nextKeyFile) }

// Prepare returns the pair that waits to take over, and first makes it if there is
// none. It is durable before any record can name it.
func (k *Keys) Prepare() (*Pair, error) {
	k.saving.Lock()
	defer k.saving.Unlock()
	if next, err := k.Next(); next != nil || err != nil {
		return next, err
	}
	ledgerText, err := k.Current().Ledger.Successor()
	if err != nil {
		return nil, err
	}
	permitText, err := generatePermitKey()
	if err != nil {
		return nil, err
	}
	if err := k.folder.write(nextKeyFile, ledgerText+"\n"+permitText); err != nil {
		return nil, fmt.Errorf("saving the next keys: %w", err)
	}
	return k.Next()
}

// Find returns the pair with this public key, whether it is current, next or retired.
// It writes nothing, and sees files that were copied in since Open.
func (k *Keys) Find(verifierKey string) (*Pair, error) {
	if p := k.Current(); p.is(verifierKey) {
		return p, nil
	}
	pairs, err := k.pairs()
	for _, p := range pairs {
		if p.is(verifierKey) {
			return p, nil
		}
	}
	return nil, errors.Join(ErrNoSuchKey, err)
}

// pairs returns all that the folder holds, with the errors of any that cannot be read.
func (k *Keys) pairs() (pairs []*Pair, err error) {
	pairs = []*Pair{k.Current()}
	for _, name := range append([]string{nextKeyFile}, k.folder.list(retiredFiles)...) {
		p, readErr := readPair(k.folder, name)
		if err = errors.Join(err, readErr); p != nil {
			pairs = append(pairs, p)
		}
	}
	again, openErr := open(k.folder)
	if openErr == nil {
		pairs = append(pairs, again.Current())
	}
	return pairs, errors.Join(err, openErr)
}

// Adopt makes the pair with this public key the current one, once the ledger has handed
// over to it. The one before is kept, since a restored backup may need it again.
func (k *Keys) Adopt(verifierKey string) error {
	k.saving.Lock()
	defer k.saving.Unlock()
	old := k.Current()
	if old.is(verifierKey) && !k.midway {
		return nil
	}
	p, err := k.Find(verifierKey)
	if err != nil {
		return err
	}
	if p != old {
		id := strings.Split(old.Ledger.VerifierKey(), "+")[1]
		if err := k.folder.write(strings.Replace(retiredFiles, "*", id, 1), old.text()); err != nil {
			return fmt.Errorf("retiring the keys: %w", err)
		}
	}
	// A crash before ledger.key leaves the old pair, and the ledger asks for the new one again.
	// A crash after it leaves next.key to stand in for the other two files.
	for _, file := range [][2]string{{ledgerKeyFile, p.ledgerText}, {permitKeyFile, p.permitText}, {verifierKeyFile, verifierKey}} {
		if err := k.folder.write(file[0], file[1]); err != nil {
			return fmt.Errorf("changing to the new keys: %w", err)
		}
	}
	if next, _ := k.Next(); next.is(verifierKey) { // One that cannot be read is not this one.
		if err := k.folder.remove(nextKeyFile); err != nil {
			return fmt.Errorf("changing to the new keys: %w", err)
		}
	}
	k.current.Store(p)
	k.midway = false
	return nil
}
