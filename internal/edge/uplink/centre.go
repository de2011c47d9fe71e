package uplink

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/certs"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

var (
	errSilent = errors.New("it did not answer in time")
	errToken  = errors.New("the centre does not accept edge.token as a site's; issue one there with `runtimeos token --role site --name SITE`")
)

// centre is the other end of the link.
type centre struct {
	config.Edge
	http *http.Client
}

func newCentre(c config.Edge) (*centre, error) {
	address, err := url.Parse(c.Centre)
	if err != nil {
		return nil, fmt.Errorf("edge.centre: %w", err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	if address.Scheme == "https" {
		if transport.TLSClientConfig, err = certs.Client(address.Hostname(), ""); err != nil {
			return nil, err
		}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &centre{Edge: c, http: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// ask sends a report, and returns the answer if it is the centre's own, to that report.
func (c *centre) ask(ctx context.Context, r edge.Report) (edge.Answer, error) {
	r.Centre, r.Every = c.Key, c.Every
	body, err := call.Marshal(r)
	if err != nil {
		return edge.Answer{}, err
	}
	var sealed edge.Sealed
	if err := c.call(ctx, http.MethodPost, edge.Path, body, &sealed); err != nil {
		return edge.Answer{}, err
	}
	return sealed.Open(c.Key, r)
}

// Knock checks that a centre answers and takes the token for a site's. It changes nothing.
func Knock(ctx context.Context, e config.Edge) error {
	c, err := newCentre(e)
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	var me struct{ Role call.Role }
	if err = c.call(ctx, http.MethodGet, "/v1/me", nil, &me); err == nil && me.Role != call.RoleSite {
		return errToken
	}
	return err
}

func (c *centre) call(ctx context.Context, method, path string, body []byte, reply any) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := time.AfterFunc(edge.Patience(int64(len(body))), func() { cancel(errSilent) })
	defer patience.Stop()
	req, err := http.NewRequestWithContext(ctx, method, c.Centre+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err == nil {
		defer resp.Body.Close()
		patience.Reset(edge.Patience(resp.ContentLength))
		body, err = io.ReadAll(io.LimitReader(resp.Body, edge.MaxMessage))
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return fmt.Errorf("the centre at %s cannot be reached: %w", c.Centre, err)
	}
	var problem struct{ Detail string }
	switch {
	case resp.StatusCode == http.StatusOK && json.Unmarshal(body, reply) == nil:
		return nil
	case json.Unmarshal(body, &problem) != nil || problem.Detail == "":
		return fmt.Errorf("%s answered %s, and not as a Runtime does; check edge.centre", c.Centre, resp.Status)
	case resp.StatusCode == http.StatusUnauthorized:
		return errToken
	}
	return fmt.Errorf("the centre refused the report: %s", call.Shorten(problem.Detail, 600))
}

// firstReport is that of a ledger with no records.
func firstReport(own *ledger.Signer) (edge.Report, error) {
	note, err := own.Sign(0, new(ledger.Tree).Root())
	return edge.Report{Key: own.VerifierKey(), Nonce: rand.Text(), Checkpoint: string(note)}, err
}
