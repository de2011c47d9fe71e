package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// Perform implements lifecycle.Upstream.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	req, err := u.prepare(ctx, job)
	if err != nil {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("It was not sent: %v.", err)}
	}
	resp, err := u.client.Do(req, outbound.For(job))
	switch {
	case errors.Is(err, outbound.ErrNoCredential):
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: err.Error()}
	case errors.Is(err, outbound.ErrNotSent):
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("It was not sent to %s: %v.", u.cfg.Name, err)}
	case err != nil:
		return lifecycle.Reply{Outcome: call.Unknown, Error: fmt.Sprintf("It was sent, but %s gave no answer: %v.", u.cfg.Name, err)}
	}
	defer resp.Body.Close()
	reply := outcomeOf(resp.StatusCode, job.Read)
	if reply.Result, err = u.result(req, resp); err != nil {
		reply.Error = fmt.Sprintf("%s answered HTTP %d, but %v.", u.cfg.Name, resp.StatusCode, err)
		// A caller that is given no result will try again, and a write must not run twice.
		if reply.Outcome == call.Succeeded && job.Read {
			reply.Outcome = call.Failed
		} else if reply.Outcome == call.Succeeded {
			reply.Outcome = call.Unknown
		}
	}
	return reply
}

func (u *Upstream) prepare(ctx context.Context, job lifecycle.Job) (*http.Request, error) {
	r, err := u.request(job.Action, job.Args)
	if err != nil {
		return nil, err
	}
	to := *u.base
	to.RawPath = strings.TrimSuffix(to.EscapedPath(), "/") + r.Path
	if to.Path, err = url.PathUnescape(to.RawPath); err != nil {
		return nil, errors.New("its path is not valid")
	}
	to.RawQuery, to.Fragment = strings.Trim(to.RawQuery+"&"+r.Query, "&"), ""
	req, err := http.NewRequestWithContext(ctx, r.Method, to.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, errors.New("its address is not valid") // The error would quote it.
	}
	req.Header = r.Header
	if job.Permit != nil {
		permit, err := job.Permit()
		if err != nil {
			return nil, fmt.Errorf("signing its permit: %w", err)
		}
		req.Header.Set(outbound.HeaderPermit, permit)
		req.Header.Set("Idempotency-Key", job.Decision)
	}
	return req, nil
}

func outcomeOf(status int, read bool) lifecycle.Reply {
	switch {
	case status/100 == 2, status == http.StatusSeeOther, status == http.StatusNotModified:
		return lifecycle.Reply{Outcome: call.Succeeded}
	case outbound.Refused(status):
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true}
	case outbound.TurnedDown(status), status/100 == 3 && read:
		return lifecycle.Reply{Outcome: call.Failed}
	}
	// After a write, 301 and 302 lead as often to its result as to a sign-in page.
	return lifecycle.Reply{Outcome: call.Unknown}
}

var errTooLarge = fmt.Errorf("its body is larger than %d MiB as it would be recorded", call.MaxResult>>20)

// result reads a response, less every credential and the permit.
func (u *Upstream) result(req *http.Request, resp *http.Response) (*call.Result, error) {
	data, err := io.ReadAll(io.LimitReader(resp.Body, call.MaxResult+1))
	switch coding := resp.Header.Get("Content-Encoding"); {
	case len(data) > 0 && coding != "" && !strings.EqualFold(coding, "identity"): // Some servers name one on a 204 or a 304 too.
		return nil, errors.New("in a compression that was not asked for")
	case err != nil:
		return nil, errors.New("its body was cut short, or did not end in time")
	case len(data) > call.MaxResult:
		return nil, errTooLarge
	}
	response := call.HTTPResponse{Status: resp.StatusCode, Headers: u.headers(req.URL, resp.Header)}
	response.SetBody(u.client.ScrubJSON(data))
	raw, err := call.Marshal(response)
	if err != nil {
		return nil, err
	}
	if len(response.Body) > call.MaxResult {
		return nil, errTooLarge
	}
	if permit := req.Header.Get(outbound.HeaderPermit); permit != "" {
		raw = bytes.ReplaceAll(raw, []byte(permit), []byte(call.Hidden))
	}
	return &call.Result{Format: call.FormatHTTP, Raw: raw}, nil
}
