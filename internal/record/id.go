package record

import (
	"crypto/rand"
	"encoding/binary"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// Prefix says what an id names.
type Prefix string

// The prefixes.
const (
	DecisionID   Prefix = "dec_"
	ExecutionID  Prefix = "exe_"
	RunID        Prefix = "run_"
	TokenID      Prefix = "tok_"
	HaltID       Prefix = "hlt_"
	DelegationID Prefix = "dlg_"
	PasskeyID    Prefix = "key_"
	DeputyID     Prefix = "dep_"
	HoldID       Prefix = "hld_"
	StandingID   Prefix = "std_"
)

const indexBits = 40

// New returns the id of what the record at index creates. It is a ULID whose
// first 40 bits of entropy are that index, so ids sort in ledger order, and keys
// made of them grow in order however many writers there are.
func (p Prefix) New(at time.Time, index int64) string {
	var id ulid.ULID
	_ = id.SetTime(ulid.Timestamp(at))                                // It fails only after the year 10889.
	binary.BigEndian.PutUint64(id[6:], uint64(index)<<(64-indexBits)) //nolint:gosec // An index is never negative.
	_, _ = rand.Read(id[6+indexBits/8:])
	return string(p) + id.String()
}

// Floor returns a key that sorts before every id made at or after a time.
func (p Prefix) Floor(at time.Time) string {
	var id ulid.ULID
	if at.UnixMilli() > 0 {
		_ = id.SetTime(ulid.Timestamp(at))
	}
	return string(p) + id.String()
}

// Index returns the index of the record that created id, if id is well formed.
func (p Prefix) Index(id string) (int64, bool) {
	text, ok := strings.CutPrefix(id, string(p))
	parsed, err := ulid.ParseStrict(text)
	if !ok || err != nil {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(parsed[6:]) >> (64 - indexBits)), true
}

// Names reports whether id has this prefix.
func (p Prefix) Names(id string) bool { return strings.HasPrefix(id, string(p)) }
