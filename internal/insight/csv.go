package insight

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

var csvHeader = []string{
	"id", "time", "decision", "status", "outcome", "agent", "action", "run", "risk", "policy", "ledger_index", "votes",
	"title", "target", "amount", "currency", "principal", "purpose", "reasons", "arguments",
}

// CSV streams every decision that matches, without what the policy redacts. No
// cell can be read as a formula. Nothing is written if the query is refused.
func (in *Insight) CSV(ctx context.Context, who call.Caller, q Query, w io.Writer) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	q.Cursor, q.Limit = "", searchBatch
	for rows := [][]string{csvHeader}; ; rows = nil {
		found, err := in.Search(ctx, who, q)
		if err != nil {
			return err
		}
		err = in.read(ctx, func(tx *store.Tx) error {
			for _, d := range found.Items {
				row, err := csvRow(d, store.Body[record.RulingBody](tx, tx.Decision(d.ID).Ruling))
				if err != nil {
					return err
				}
				rows = append(rows, row)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if q.Cursor == "" {
			// Without a byte order mark, Excel reads UTF-8 as the machine's code page.
			if _, err := io.WriteString(w, "\ufeff"); err != nil {
				return err
			}
		}
		if err := out.WriteAll(rows); err != nil || found.Next == "" {
			return err
		}
		q.Cursor = found.Next
	}
}

func csvRow(d view.Decision, ruling *record.RulingBody) ([]string, error) {
	var outcomes, votes, reasons []string
	for _, e := range d.Executions {
		outcomes = append(outcomes, string(e.Outcome))
	}
	for _, g := range d.Gates {
		for _, v := range g.Votes {
			text := v.Voter + ": " + v.Vote
			if v.For != "" {
				text += " for " + v.For
			}
			if v.Standing != "" {
				text += " by the standing approval " + v.Standing
			}
			if v.Vote == "edit" {
				text += ", replaced by " + d.ReplacedBy
			}
			votes = append(votes, text)
		}
	}
	for _, r := range d.Reasons {
		reasons = append(reasons, strings.TrimSpace(r.Code+" "+r.ID)+": "+r.Message)
	}
	args, err := call.ParseResult(d.Signal.Args)
	if err != nil {
		return nil, err
	}
	secrets := ruling.Secrets()
	hidden, err := call.Marshal(call.Hide(args, ruling.Redact, secrets))
	if err != nil {
		return nil, err
	}
	row := []string{
		d.ID, d.Created.UTC().Format(time.RFC3339), d.Decision, string(d.Status), strings.Join(outcomes, " "), d.Signal.Agent, d.Signal.Action,
		d.Context.Run, d.Risk.Level, d.Policy.Version, strconv.FormatInt(d.LedgerIndex, 10), strings.Join(votes, " | "),
	}
	c := d.Context
	for _, text := range call.Hide([]any{d.Title, c.Target, c.Amount, c.Currency, c.Principal, d.Signal.Purpose, strings.Join(reasons, " | ")}, nil, secrets).([]any) {
		row = append(row, text.(string))
	}
	if d.Erased {
		hidden = []byte("erased")
	}
	row = append(row, string(hidden))
	for i := range row {
		row[i] = inert(Spell(row[i]))
	}
	return row, nil
}

// inert puts an apostrophe before whatever could start a formula. A spreadsheet may
// also start a cell after a semicolon, a tab or a line break, whatever the quoting.
func inert(cell string) string {
	var out strings.Builder
	starts := true
	for i, r := range cell {
		if starts && (formula(cell[i:]) || i == 0 && (r == '\t' || r == '\r' || r == '\n')) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		starts = breaks(r)
	}
	return out.String()
}

func breaks(r rune) bool { return r == ';' || r == '\t' || r == '\r' || r == '\n' }

// formula reports whether text starts with a formula's sign, in any width, after
// anything that a spreadsheet may pass over.
func formula(text string) bool {
	for _, r := range text {
		if !breaks(r) && (r == '"' || unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf)) {
			continue
		}
		return strings.ContainsAny(norm.NFKC.String(string(r)), "=+-@−")
	}
	return false
}
