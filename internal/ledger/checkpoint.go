package ledger

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint is a signed statement that a ledger had a root at a size.
type Checkpoint struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size"`
	Root   Hash   `json:"root"`
}

var errNotCheckpoint = errors.New("it is not a signed checkpoint: an origin, a size, a root, an empty line and a signature")

// Signer signs the checkpoints of one ledger. It is safe for concurrent use.
type Signer struct {
	signer      note.Signer
	verifierKey string
}

// GenerateKey returns a private key for NewSigner. Its name is a new, random origin.
func GenerateKey() (string, error) {
	private, _, err := note.GenerateKey(rand.Reader, "runtimeos/"+strings.ToLower(rand.Text()))
	return private, err
}

// Successor returns a new private key for the same origin.
func (s *Signer) Successor() (string, error) {
	private, _, err := note.GenerateKey(rand.Reader, s.signer.Name())
	return private, err
}

// NewSigner reads a private key in the signed-note format.
func NewSigner(privateKey string) (*Signer, error) {
	signer, err := note.NewSigner(privateKey)
	if err != nil {
		return nil, errors.New("it is not a signed-note private key")
	}
	// note does not give out the public half. It has checked the form, which is
	// PRIVATE+KEY+name+id+base64(algorithm ‖ seed).
	seed, err := base64.StdEncoding.DecodeString(strings.SplitN(privateKey, "+", 5)[4])
	if err != nil {
		return nil, err
	}
	public := ed25519.NewKeyFromSeed(seed[1:]).Public().(ed25519.PublicKey)
	verifierKey, err := note.NewEd25519VerifierKey(signer.Name(), public)
	if err != nil {
		return nil, err
	}
	return &Signer{signer: signer, verifierKey: verifierKey}, nil
}

// VerifierKey returns the public key, as origin+id+base64.
func (s *Signer) VerifierKey() string { return s.verifierKey }

// Sign returns a C2SP checkpoint. The same size and root give the same bytes.
func (s *Signer) Sign(size int64, root Hash) ([]byte, error) {
	if size < 0 {
		return nil, fmt.Errorf("a checkpoint cannot have %d records", size)
	}
	text := log.Checkpoint{Origin: s.signer.Name(), Size: uint64(size), Hash: root[:]}.Marshal()
	return note.Sign(&note.Note{Text: string(text)}, s.signer)
}

// CheckKey says why text is not a verifier key. The error never quotes it.
func CheckKey(verifierKey string) error {
	_, err := newVerifier(verifierKey)
	return err
}

func newVerifier(key string) (note.Verifier, error) {
	if strings.HasPrefix(key, "PRIVATE+KEY+") {
		return nil, errors.New("this is the ledger's private key, which must stay secret; use the public one, in ledger.pub")
	}
	verifier, err := note.NewVerifier(key)
	if err != nil || strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil, errors.New("this is not a ledger's public key, which is one line of the form origin+id+key; `runtimeos ledger key` prints it")
	}
	return verifier, nil
}

// OpenCheckpoint checks that a checkpoint is signed by verifierKey, and returns
// what it says. It accepts one that an editor or a shell has saved again.
func OpenCheckpoint(signed []byte, verifierKey string) (Checkpoint, error) {
	verifier, err := newVerifier(verifierKey)
	if err != nil {
		return Checkpoint{}, err
	}
	return openCheckpoint(restoreNote(signed), verifier)
}

func openCheckpoint(signed []byte, verifier note.Verifier) (Checkpoint, error) {
	var (
		unverified *note.UnverifiedNoteError
		invalid    *note.InvalidSignatureError
	)
	n, err := note.Open(signed, note.VerifierList(verifier))
	switch {
	case errors.As(err, &unverified):
		other := unverified.Note.UnverifiedSigs[0]
		return Checkpoint{}, fmt.Errorf("it is signed by the key %s+%08x, not by %s+%08x",
			printable(other.Name), other.Hash, verifier.Name(), verifier.KeyHash())
	case errors.As(err, &invalid):
		return Checkpoint{}, errors.New("its signature does not match its text")
	case err != nil:
		return Checkpoint{}, errNotCheckpoint
	}
	c, err := parseCheckpoint(n.Text)
	if err != nil {
		return Checkpoint{}, err
	}
	if _, err := strictBase64.DecodeString(n.Sigs[0].Base64); err != nil {
		return Checkpoint{}, errors.New("its signature was altered")
	}
	if c.Origin != verifier.Name() {
		return Checkpoint{}, fmt.Errorf("it is for the ledger %s, not %s", printable(c.Origin), verifier.Name())
	}
	return c, nil
}

// ReadCheckpoint returns what a checkpoint says, and checks no signature.
func ReadCheckpoint(signed []byte) (Checkpoint, error) {
	_, err := note.Open(restoreNote(signed), nil)
	wellFormed, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return Checkpoint{}, errNotCheckpoint
	}
	return parseCheckpoint(wellFormed.Note.Text)
}

func parseCheckpoint(text string) (Checkpoint, error) {
	var c log.Checkpoint
	if _, err := c.Unmarshal([]byte(text)); err != nil || c.Size > math.MaxInt64 || len(c.Hash) != tlog.HashSize {
		return Checkpoint{}, errNotCheckpoint
	}
	return Checkpoint{Origin: c.Origin, Size: int64(c.Size), Root: Hash(c.Hash)}, nil
}

// OriginOf returns the origin of the ledger that has a public key.
func OriginOf(key string) string {
	origin, _, _ := strings.Cut(key, "+")
	return origin
}
