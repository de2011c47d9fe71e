package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/transparency-dev/formats/log"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/note"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

func TestTreeAgreesWithAnotherImplementation(t *testing.T) {
	type place struct {
		level int
		index int64
	}
	nodes := map[place]ledger.Hash{}
	other := testonly.New(rfc6962.DefaultHasher)
	tree := new(ledger.Tree)
	const size = 300
	for i := range size {
		leaf := fmt.Appendf(nil, "leaf %d", i)
		other.AppendData(leaf)
		tree.Append(ledger.LeafHash(leaf), func(level int, index int64, h ledger.Hash) { nodes[place{level, index}] = h })
		if root := tree.Root(); tree.Size() != int64(i+1) || !bytes.Equal(root[:], other.Hash()) {
			t.Fatalf("size %d: got root %x, want %x", tree.Size(), root[:], other.Hash())
		}
		saved := must(tree.MarshalBinary())
		tree = new(ledger.Tree)
		if err := tree.UnmarshalBinary(saved); err != nil {
			t.Fatal(err)
		}
	}
	for earlier := range int64(size + 1) {
		root, err := ledger.RootOf(earlier, func(level int, index int64) (ledger.Hash, error) { return nodes[place{level, index}], nil })
		if want := other.HashAt(uint64(earlier)); err != nil || !bytes.Equal(root[:], want) {
			t.Fatalf("RootOf(%d) = %x, %v; want %x", earlier, root[:], err, want)
		}
	}
}

func TestRootOfReportsALostNode(t *testing.T) {
	lost := errors.New("lost")
	if _, err := ledger.RootOf(5, func(int, int64) (ledger.Hash, error) { return ledger.Hash{}, lost }); !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
}

func TestCloneGrowsApart(t *testing.T) {
	var tree ledger.Tree
	for i := range 7 {
		tree.Append(ledger.Hash{byte(i)}, nil)
	}
	before := tree.Root()
	tree.Clone().Append(ledger.Hash{9}, nil)
	if tree.Size() != 7 || tree.Root() != before {
		t.Error("appending to a clone changed the tree")
	}
}

func TestDamagedTreeIsRefused(t *testing.T) {
	var tree ledger.Tree
	tree.Append(ledger.Hash{1}, nil)
	saved := must(tree.MarshalBinary())
	negative := append([]byte{0x80, 0, 0, 0, 0, 0, 0, 0}, saved[8:]...)
	for _, data := range [][]byte{nil, saved[:7], saved[:len(saved)-1], append(saved, 0), negative} {
		if err := tree.UnmarshalBinary(data); err == nil || tree.Size() != 1 {
			t.Errorf("%x: got %v and size %d", data, err, tree.Size())
		}
	}
}

func TestCheckpointIsC2SP(t *testing.T) {
	signer := must(ledger.NewSigner(must(ledger.GenerateKey())))
	verifier := must(note.NewVerifier(signer.VerifierKey()))
	root := ledger.Hash{1, 2, 3}
	signed := must(signer.Sign(41, root))

	theirs, _, _, err := log.ParseCheckpoint(signed, verifier.Name(), verifier)
	if err != nil || theirs.Size != 41 || !bytes.Equal(theirs.Hash, root[:]) {
		t.Errorf("another reader got %+v, %v", theirs, err)
	}
	ours, err := ledger.OpenCheckpoint(signed, signer.VerifierKey())
	if want := (ledger.Checkpoint{Origin: verifier.Name(), Size: 41, Root: root}); err != nil || ours != want {
		t.Errorf("got %+v, %v; want %+v", ours, err, want)
	}
}

func TestOpenCheckpointRefuses(t *testing.T) {
	private := must(ledger.GenerateKey())
	signer := must(ledger.NewSigner(private))
	good := string(must(signer.Sign(41, ledger.Hash{})))
	sign := func(text string) string {
		return string(must(note.Sign(&note.Note{Text: text}, must(note.NewSigner(private)))))
	}
	text, _, _ := strings.Cut(good, "\n\n")
	for _, c := range []struct{ signed, want string }{
		{"", "not a signed checkpoint"},
		{text, "not a signed checkpoint"},
		{replace(good, "\n41\n", "\n42\n"), "signature does not match"},
		{string(sample().checkpoint(1)), "signed by the key runtimeos/example+"},
		{sign("other" + text + "\n"), "is for the ledger other"},
		{sign(replace(text, "\n41\n", "\n9223372036854775808\n") + "\n"), "not a signed checkpoint"},
		{sign(replace(text, "\nAAAA", "\n") + "\n"), "not a signed checkpoint"},
	} {
		if _, err := ledger.OpenCheckpoint([]byte(c.signed), signer.VerifierKey()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.signed, err, c.want)
		}
	}
}
