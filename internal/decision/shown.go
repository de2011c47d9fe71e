package decision

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Shown returns the digest of what a voter is shown: the arguments, title, target,
// amount, currency and reasons. Keep it from agents, who could use it to test
// guesses at a fact that a reason prints.
func Shown(args call.Args, r Result) string {
	fields := []string{args.SHA256(), r.Title.Full, r.Title.Digest, r.Target, amountText(r), r.Currency}
	for _, reason := range r.Reasons {
		shown := shownOf(reason)
		fields = append(fields, shown[:]...)
	}
	var text []byte
	for _, field := range fields {
		text = appendField(text, field)
	}
	sum := sha256.Sum256(text)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Covers reports whether votes cast on shown still hold for now: nothing has
// changed but that reasons were dropped. Dropping one may lower the risk, and so
// bring in a lower gate; any other new gate needs new votes.
func Covers(shown, now Result) bool {
	if now.Verdict != Act && now.Verdict != Ask ||
		shown.Title.Full != now.Title.Full || shown.Title.Digest != now.Title.Digest ||
		shown.Target != now.Target || amountText(shown) != amountText(now) || shown.Currency != now.Currency {
		return false
	}
	for _, reason := range now.Reasons {
		if !slices.ContainsFunc(shown.Reasons, func(old Reason) bool { return shownOf(old) == shownOf(reason) }) {
			return false
		}
	}
	return now.Risk.Rank() < shown.Risk.Rank() ||
		!slices.ContainsFunc(now.Gates, func(name string) bool { return !slices.Contains(shown.Gates, name) })
}

// shownOf is what a vote binds to in a reason. It leaves out RetryAt, which moves.
func shownOf(r Reason) [8]string {
	return [...]string{string(r.Code), r.ID, r.Verdict.String(), r.Message.Full, r.Message.Digest, r.Source, string(r.Risk), r.Gate}
}

func amountText(r Result) string {
	if r.Amount == nil {
		return ""
	}
	return r.Amount.String()
}

// appendField appends text after its length, so that fields never run together.
func appendField(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}
