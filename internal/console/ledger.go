package console

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

type ledgerPage struct {
	insight.Ledger
	Witnesses        []keys.Witnessed
	Paged            bool
	Verified         *ledger.Report
	Failure, Refusal string
}

func (c *Console) showLedger(r *request) (err error) {
	before, err := strconv.ParseInt(cmp.Or(r.FormValue("before"), "0"), 10, 64)
	if err != nil {
		return invalid("This link to a later page is damaged. Start again from the newest.")
	}
	p := ledgerPage{Paged: before > 0}
	if p.Ledger, err = c.insight.Ledger(r.Context(), r.reader(), before); err != nil {
		return err
	}
	return c.drawLedger(r, http.StatusOK, p)
}

func (c *Console) drawLedger(r *request, status int, p ledgerPage) (err error) {
	if p.Witnesses, err = c.rt.Witnesses(r.reader()); err != nil {
		p.Refusal = cmp.Or(p.Refusal, err.Error())
	}
	return r.renderStatus(status, "ledger", "Ledger", p)
}

func (c *Console) verifyLedger(r *request) error {
	p, status := ledgerPage{}, http.StatusOK
	report, err := c.insight.Verify(r.Context(), r.reader())
	if failure, ok := errors.AsType[*ledger.Failure](err); ok {
		p.Failure = failure.Error()
	} else if err == nil {
		p.Verified = &report
	} else if p.Refusal, status, ok = refused(err); !ok {
		return err
	}
	// A damaged record may be unreadable too, and that must not hide the failure.
	if p.Ledger, err = c.insight.Ledger(r.Context(), r.reader(), 0); err != nil && p.Failure == "" {
		return err
	}
	return c.drawLedger(r, status, p)
}

func (c *Console) downloadReceipt(r *request) error {
	receipt, err := c.rt.Receipt(r.Context(), r.reader(), r.PathValue("id"), lifecycle.ReceiptRequest{})
	if err != nil {
		return err
	}
	return r.download("receipt-"+receipt.Decision+".json", "application/json", receipt.Encode)
}

func (c *Console) exportLedger(r *request) error {
	return r.download("ledger-"+c.insight.Now().Format(time.DateOnly)+".jsonl", "application/jsonl", func(w io.Writer) error {
		return c.rt.Export(r.Context(), r.reader(), w)
	})
}
