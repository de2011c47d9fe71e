package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

type receiptQuery struct {
	Extends int  `json:"extends,omitempty" minimum:"1" doc:"The size of a checkpoint that you have kept. The receipt then proves that its ledger extends it."`
	Whole   bool `json:"whole,omitempty" doc:"Keep the bodies that quote other decisions. For an admin or an auditor."`
}

type streamQuery struct {
	Cursor string   `json:"cursor,omitempty" doc:"The cursor of the last line that you have, or the index of the first record that you want."`
	Limit  int      `json:"limit,omitempty" minimum:"1" doc:"The most records to return, up to 1000."`
	Wait   duration `json:"wait,omitempty" example:"30s" doc:"With no record yet, wait this long for one. More than 5m is taken as 5m."`
}

func (a *api) ledgerRoutes() {
	route(a, operation{
		route: "GET /v1/decisions/{id}/receipt", id: "getReceipt", tag: "ledger", errors: []int{409},
		summary: "Get a decision's receipt",
		doc:     "One file that proves the decision offline, for `runtimeos ledger verify`. It holds only the bodies that the caller may see: for an agent or an app, none.",
	}, func(ctx context.Context, r *request[receiptQuery]) (ledger.Receipt, error) {
		receipt, err := a.Runtime.Receipt(ctx, r.who, r.id, lifecycle.ReceiptRequest{Extends: int64(r.in.Extends), Whole: r.in.Whole})
		if err != nil {
			return ledger.Receipt{}, err
		}
		return *receipt, nil
	})
	route(a, operation{
		route: "GET /v1/ledger/keys", id: "listLedgerKeys", tag: "ledger",
		summary: "List the ledger's public keys",
		doc:     "All that it has had, newest first. For an admin or an auditor.",
	}, func(ctx context.Context, r *request[none]) (view.Page[view.Key], error) {
		return a.Runtime.Keys(ctx, r.who)
	})
	route(a, operation{
		route: "POST /v1/ledger/keys", id: "rotateKeys", tag: "ledger", status: http.StatusCreated, errors: []int{409},
		summary: "Rotate the keys",
		doc:     "For an admin. The old key signs the hand-over, and live permits stay good. Replicas need the new keys beforehand.",
	}, func(ctx context.Context, r *request[none]) (view.Key, error) { return a.Runtime.RotateKeys(ctx, r.who) })
	lines(a, operation{
		route: "GET /v1/ledger/export", id: "exportLedger", tag: "ledger",
		summary: "Export the ledger",
		doc:     "JSON Lines that end with a signed checkpoint, for `runtimeos ledger verify`. For an admin or an auditor.",
	}, func(ctx context.Context, r *request[none], out io.Writer) error {
		return a.Runtime.Export(ctx, r.who, out)
	})
	lines(a, operation{
		route: "GET /v1/ledger/records", id: "streamLedger", tag: "ledger", errors: []int{409},
		summary: "Read records from a cursor",
		doc:     "JSON Lines as in an export, each with the cursor to go on from. A cursor from before a restore is a conflict. For an admin or an auditor.",
	}, func(ctx context.Context, r *request[streamQuery], out io.Writer) error {
		var page bytes.Buffer // A page is small, and one that fails half-way is then a problem.
		paging := lifecycle.Paging{Cursor: r.in.Cursor, Limit: r.in.Limit}
		if err := a.Runtime.Stream(ctx, r.who, paging, min(time.Duration(r.in.Wait), maxWait), &page); err != nil {
			return err
		}
		_, err := out.Write(page.Bytes())
		return err
	})

	// C2SP describes these paths, which OpenAPI's templates cannot.
	a.mux.HandleFunc("GET /ledger/tile/{path...}", func(w http.ResponseWriter, r *http.Request) {
		if err := a.tile(w, r); err != nil {
			a.fail(w, r, err)
		}
	})
}

func (a *api) tile(w http.ResponseWriter, r *http.Request) (err error) {
	tile, ok := ledger.ParseTile(r.PathValue("path"))
	if !ok {
		return refuse("not_found", "This is not the path of a C2SP tile, such as tile/0/x001/234.p/17 or tile/entries/000.")
	}
	var who call.Caller
	audience := "public"
	if tile.Level == ledger.Entries {
		if who, err = a.authenticate(r); err != nil {
			return err
		}
		audience = "private"
	}
	data, err := a.Runtime.Tile(r.Context(), who, tile)
	if err != nil {
		return err
	}
	// A restore can put other records at the same path, so a cache may keep a tile but must ask first.
	setHeaders(w, "application/octet-stream")
	w.Header().Set("Cache-Control", audience+", no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	return nil
}
