package api

import (
	"context"
	"io"
	"net/http"
	"reflect"
)

const mediaLines = "application/jsonl"

// lines adds an authenticated GET that answers with JSON Lines, as they are written.
func lines[In any](a *api, op operation, serve func(context.Context, *request[In], io.Writer) error) {
	op.media = mediaLines
	form := formOf(reflect.TypeFor[In]())
	a.add(op, reflect.TypeFor[In](), nil, func(w http.ResponseWriter, r *http.Request) (err error) {
		req := request[In]{id: r.PathValue("id")}
		if req.who, err = a.authenticate(r); err != nil {
			return err
		}
		if err := form.readQuery(r.URL.RawQuery, reflect.ValueOf(&req.in).Elem()); err != nil {
			return err
		}
		out := &stream{w: w, media: mediaLines}
		if err = serve(r.Context(), &req, out); err == nil || !out.begun {
			return err
		}
		// The 200 has left. Breaking the connection tells the client that the rest is missing.
		a.Log.Warn("a reply was cut short", "route", r.Pattern, "error", err)
		panic(http.ErrAbortHandler)
	})
}
