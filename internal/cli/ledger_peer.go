package cli

import (
	"fmt"
	"strings"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
)

// readLedgerKey takes another ledger's public key, or a file that holds it, however that was saved.
func readLedgerKey(flag, given string) (string, error) {
	text, err := readKey(flag, given)
	if err != nil {
		return "", err
	}
	key := strings.TrimSpace(strings.NewReplacer("\x00", "", "\ufeff", "", "\xff\xfe", "", "\xfe\xff", "").Replace(text))
	if err := ledger.CheckKey(key); err != nil {
		return "", badInputf("%s: %w", flag, err)
	}
	return key, nil
}

func showPeerSteps(out *screen.Screen, peers []*receipt.Side) {
	for _, side := range peers {
		if side.Decision != "" {
			out.Text(2, screen.Bold, fmt.Sprintf("At the peer, as %s", side.Decision))
			out.Steps(side.Steps)
			out.Blank()
		}
	}
}

func showPeerProofs(out *screen.Screen, peers []*receipt.Side) {
	for _, side := range peers {
		proved := "its decision is in the ledger " + side.Origin
		if side.Decision == "" {
			proved = "its word is signed as " + side.Origin
		}
		if side.KeyChecked {
			proved += ", under the expected key"
		}
		out.Field("Peer", proved)
	}
}
