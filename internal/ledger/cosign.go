package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
)

// Cosigned says that a witness saw a ledger of a size, by a time on its own clock.
type Cosigned struct {
	Witness string    `json:"witness"`
	Size    int64     `json:"size"`
	Time    time.Time `json:"time"`
}

// WitnessName returns the name in a witness's public key, or why the text is not one.
func WitnessName(key string) (string, error) {
	witness, err := newWitness(key)
	if err != nil {
		return "", err
	}
	return witness.Name(), nil
}

func newWitness(key string) (note.Verifier, error) {
	witness, err := cosignature.NewVerifierForCosignatureV1(key)
	if err != nil || printable(witness.Name()) != witness.Name() {
		return nil, errors.New("this is not a witness's public key, which is one line of the form name+id+key; the witness's operator publishes it")
	}
	return witness, nil
}

// Cosign adds to a checkpoint the witness's signature, which is among the lines
// that it answered with. Any others are left out.
func Cosign(checkpoint, lines []byte, witnessKey string) ([]byte, Cosigned, error) {
	witness, err := newWitness(witnessKey)
	if err != nil {
		return nil, Cosigned{}, err
	}
	for line := range bytes.Lines(lines) {
		signed := append(bytes.Clone(checkpoint), line...)
		if _, seen, ok := cosigned(signed, witness); ok {
			return signed, seen, nil
		}
	}
	return nil, Cosigned{}, fmt.Errorf("its answer holds no signature by the key %s+%08x", witness.Name(), witness.KeyHash())
}

func cosigned(signed []byte, witness note.Verifier) (Checkpoint, Cosigned, bool) {
	n, err := note.Open(signed, note.VerifierList(witness))
	if err != nil {
		return Checkpoint{}, Cosigned{}, false
	}
	c, err := ReadCheckpoint(signed)
	at, timeErr := cosignature.CoSigV1Timestamp(n.Sigs[0])
	return c, Cosigned{Witness: witness.Name(), Size: c.Size, Time: at.UTC()}, err == nil && timeErr == nil
}

// witnessed returns, for each key, the largest of the checkpoints that it cosigned.
// extends says whether the ledger in hand begins with a checkpoint.
func witnessed(keys, checkpoints []string, extends func(Checkpoint) bool) ([]Cosigned, error) {
	var all []Cosigned
	for _, key := range keys {
		witness, err := newWitness(key)
		if err != nil {
			return nil, err
		}
		var best Cosigned
		for _, signed := range checkpoints {
			c, seen, ok := cosigned([]byte(signed), witness)
			if ok && !extends(c) {
				return nil, whole("the witness %s cosigned %d records that are not this ledger's: it was shown another history", seen.Witness, c.Size)
			}
			if ok && seen.Size > best.Size {
				best = seen
			}
		}
		if best.Size == 0 {
			return nil, whole("no checkpoint in it is cosigned by the witness %s", witness.Name())
		}
		all = append(all, best)
	}
	return all, nil
}

// JoinSignatures adds the signatures of b to a, if both are the same checkpoint.
func JoinSignatures(a, b string) (joined string, same bool) {
	text, signatures, _ := strings.Cut(b, "\n\n")
	if !strings.HasPrefix(a, text+"\n\n") {
		return a, false
	}
	for line := range strings.Lines(signatures) {
		if !strings.Contains(a, line) {
			a += line
		}
	}
	return a, true
}

// CosignWith adds a C2SP cosignature to another ledger's checkpoint. It is made with a
// ledger's private key, whose public half is then also the witness's key.
func CosignWith(privateKey string, checkpoint []byte) ([]byte, error) {
	witness, err := cosignature.NewSignerForCosignatureV1(privateKey)
	if err != nil {
		return nil, errors.New("the ledger's key cannot cosign")
	}
	_, err = note.Open(checkpoint, nil)
	read, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return nil, errNotCheckpoint
	}
	return note.Sign(&note.Note{Text: read.Note.Text, UnverifiedSigs: read.Note.UnverifiedSigs[:1]}, witness)
}

// CosignedBy reports whether a witness has cosigned a checkpoint, and what that says.
func CosignedBy(signed []byte, witnessKey string) (Cosigned, bool) {
	witness, err := newWitness(witnessKey)
	if err != nil {
		return Cosigned{}, false
	}
	_, seen, ok := cosigned(signed, witness)
	return seen, ok
}
