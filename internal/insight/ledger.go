package insight

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Ledger is the ledger's head, and a page of its records.
type Ledger struct {
	ledger.Checkpoint
	Key, Note string      // the verifier key, and the signed checkpoint
	Records   []view.Step // newest first
	// Older is what to pass as before for the next page. It is 0 on the last.
	Older int64
}

// Ledger returns the records before an index, or with 0 the latest.
func (in *Insight) Ledger(ctx context.Context, who call.Caller, before int64) (l Ledger, err error) {
	if err := allow(who, "read the ledger"); err != nil {
		return l, err
	}
	note, err := in.rt.Checkpoint(ctx)
	if err != nil {
		return l, err
	}
	err = in.read(ctx, func(tx *store.Tx) (err error) {
		had := tx.Keys()
		l.Key, l.Note = had[len(had)-1].Ledger, string(note)
		if l.Checkpoint, err = ledger.OpenCheckpoint(note, l.Key); err != nil {
			return err
		}
		if before <= 0 || before > l.Size {
			before = l.Size
		}
		l.Older = max(0, before-defaultPage)
		for index := before - 1; index >= l.Older; index-- {
			s := tell(tx.Record(index))
			if d := tx.Decision(s.Decision); d != nil {
				// Its own page has the details. Here it needs only to say which call it is about.
				if s.Details = nil; d.Index != index {
					s.Details = []string{trace.Open(tx, d).Body.Result.Title.Full}
				}
			}
			l.Records = append(l.Records, s)
		}
		return nil
	})
	return l, err
}

// Verify exports the ledger and checks the export as an auditor would, against a
// fresh checkpoint. A check that fails is a *ledger.Failure. One runs at a time.
func (in *Insight) Verify(ctx context.Context, who call.Caller) (ledger.Report, error) {
	if err := allow(who, "verify the ledger"); err != nil {
		return ledger.Report{}, err
	}
	if !in.verifying.TryLock() {
		return ledger.Report{}, refuse(lifecycle.CodeConflict, "The ledger is already being verified. Try again when that has finished.")
	}
	defer in.verifying.Unlock()
	note, err := in.rt.Checkpoint(ctx)
	if err != nil {
		return ledger.Report{}, err
	}
	r, w := io.Pipe()
	exported := make(chan struct{})
	go func() {
		defer close(exported)
		w.CloseWithError(in.rt.Export(ctx, who, w))
	}()
	report, err := ledger.Verify(r, ledger.VerifyOptions{Checkpoint: note})
	_ = r.Close() // It never fails.
	<-exported
	return report, err
}

// tell puts a record in words. Those of a decision's story are told as there.
func tell(r record.Record) view.Step {
	s := trace.Step(r, trace.People)
	if r.Erased() {
		return s
	}
	note := record.As[record.Note](r.Body)
	switch r.Kind {
	case ledger.KindHold:
		body := record.As[record.HoldBody](r.Body)
		s.Summary, s.Details = body.By+" placed a legal hold.", []string{"hold: " + r.ID, "reason: " + body.Reason}
	case ledger.KindErasure:
		body, count := record.As[record.ErasureBody](r.Body), int64(0)
		for _, span := range record.As[ledger.Erasure](r.Terms).Records {
			count += span[1] - span[0] + 1
		}
		s.Summary, s.Details = body.By+" erased the bodies of earlier records.", []string{fmt.Sprintf("records: %d", count)}
		if body.Reason != "" {
			s.Details = append(s.Details, "reason: "+body.Reason)
		}
	case ledger.KindKeys:
		if s.Summary = "The ledger began, with the keys that sign its checkpoints and permits."; r.Index > 0 {
			s.Summary = "The keys were rotated, and the old key signed the hand-over."
		}
	case ledger.KindPolicy:
		s.Summary = strings.Join(strings.Fields("The policy "+record.As[record.PolicyBody](r.Body).Version+" became active."), " ")
		s.Details = []string{"digest: " + r.Policy}
	case ledger.KindRecount:
		s.Summary = "Past calls were counted again under a limit's new key."
	case ledger.KindTool:
		if s.Summary = fmt.Sprintf("%s offered the tool %s.", r.Upstream, r.Action); r.Body == nil {
			s.Summary = fmt.Sprintf("%s withdrew the tool %s.", r.Upstream, r.Action)
		}
	case ledger.KindToken:
		s.Summary, s.Details = tellToken(r), []string{"token: " + r.ID}
	case ledger.KindPasskey:
		body := record.As[record.PasskeyBody](r.Body)
		s.Summary, s.Details = body.Person+" enrolled a passkey.", []string{strings.TrimSpace("passkey: " + r.ID + " " + body.Label)}
	case ledger.KindDeputy:
		body := record.As[record.DeputyBody](r.Body)
		s.Summary, s.Details = fmt.Sprintf("%s named %s as their deputy.", body.Person, body.Deputy), tellMandate(r)
	case ledger.KindStanding:
		person := record.As[record.StandingBody](r.Body).Person
		s.Summary, s.Details = fmt.Sprintf("%s gave a standing approval for %s by %s.", person, r.Action, r.Agent), tellMandate(r)
	case ledger.KindDelegation:
		link := record.As[record.DelegationBody](r.Body).Link
		s.Summary, s.Details = fmt.Sprintf("%s handed part of a boundary on to %s.", link.From, link.To), []string{"delegation: " + r.ID}
	case ledger.KindHalt:
		covers := Covers(view.Halt{Agent: r.Agent, Run: r.Run, Action: r.Action, Upstream: r.Upstream})
		s.Summary, s.Details = fmt.Sprintf("%s halted %s.", note.By, covers), []string{"halt: " + r.ID, "reason: " + note.Reason}
	case ledger.KindEnd:
		if s.Summary = r.ID + " was ended."; note.By != "" {
			s.Summary = note.By + " ended " + r.ID + "."
		}
		if record.As[record.End](r.Terms).Forgive {
			s.Details = []string{"The lost records are taken to have spent nothing."}
		}
	case ledger.KindState:
		if s.Summary, s.Details = r.Agent+" saved the state of its run.", []string{"run: " + r.Run}; record.As[record.State](r.Terms).Resumed {
			s.Summary = "The token of a run was handed out again, to resume it."
		}
	case ledger.KindLease, ledger.KindSite, ledger.KindUpload, ledger.KindCopy:
		s.Summary, s.Details = tellSite(r)
	case ledger.KindRequest:
		s.Summary = "A request with an idempotency key was answered."
	case ledger.KindRefusal:
		if terms := record.As[record.Refusal](r.Terms); terms.Count > 0 {
			s.Summary, s.Details = fmt.Sprintf("Sign-ins were refused: %d since the last such record.", terms.Count), nil
		}
	default:
	}
	return s
}

func tellToken(r record.Record) string {
	terms, name := record.As[record.Token](r.Terms), record.As[record.TokenBody](r.Body).Name
	switch {
	case terms.Link:
		return fmt.Sprintf("A sign-in link with the role %s was issued to %s.", terms.Role, name)
	case terms.Auth != "":
		return fmt.Sprintf("%s signed in by %s, with the role %s.", name, terms.Auth, terms.Role)
	}
	return fmt.Sprintf("A token with the role %s was issued to %s.", terms.Role, name)
}

func tellMandate(r record.Record) []string {
	return []string{r.ID + ", until " + record.As[record.Mandate](r.Terms).Until.UTC().Format(time.RFC3339)}
}

// Covers says which calls a halt stops, such as "every call by support".
func Covers(h view.Halt) string {
	text := "every call"
	for _, part := range [][2]string{{" of ", h.Action}, {" by ", h.Agent}, {" in ", h.Run}, {" to ", h.Upstream}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return text
}
