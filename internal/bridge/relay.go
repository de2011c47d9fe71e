package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// relay sends one message to the gateway, and the client whatever comes back.
func (b *bridge) relay(ctx context.Context, o *outgoing) {
	resp, err := b.post(ctx, o)
	if err == nil {
		defer resp.Body.Close()
		err = b.deliver(resp, o)
	}
	if err != nil && ctx.Err() == nil && !o.cancelled.Load() {
		b.fail(o, err)
	}
}

func (b *bridge) post(ctx context.Context, o *outgoing) (*http.Response, error) {
	h, err := b.header(ctx)
	if err != nil {
		return nil, err
	}
	if o.Method == wire.Initialize {
		h.Del(wire.HeaderRevision)
		h.Del(wire.HeaderSession)
	}
	if revision := wire.AsObject(o.Params).Object("_meta").Text(sdk.MetaKeyProtocolVersion); revision != "" && httpguts.ValidHeaderFieldValue(revision) {
		h.Set(wire.HeaderRevision, revision)
		wire.Mirror(h, o.Message)
	}
	resp, err := postOnce(ctx, b.client, b.url+"/mcp", h, o.line)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		defer resp.Body.Close()
		return nil, b.tokens.refused(h)
	}
	return resp, err
}

func (b *bridge) header(ctx context.Context) (http.Header, error) {
	h, err := b.tokens.header(ctx)
	if err != nil {
		return nil, &wire.UnsentError{Err: err}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.revision != "" {
		h.Set(wire.HeaderRevision, b.revision)
	}
	if b.session != "" {
		h.Set(wire.HeaderSession, b.session)
	}
	return h, nil
}

// deliver passes a reply on to the client.
func (b *bridge) deliver(resp *http.Response, o *outgoing) error {
	if wire.IsStream(resp) {
		for events := wire.NewEvents(resp.Body); ; {
			data, err := events.Next()
			if err != nil {
				return err
			}
			b.write(data)
			if m, err := wire.Decode(data); err == nil && m.Method == "" || data[0] == '[' {
				return nil
			}
		}
	}
	data, err := wire.ReadAll(resp.Body, wire.MaxReply)
	if err != nil || resp.StatusCode == http.StatusAccepted && !o.IsRequest() {
		return err
	}
	m, err := wire.Decode(data)
	switch {
	case err != nil && resp.StatusCode == http.StatusOK && o.line[0] == '[' && json.Valid(data):
	case err != nil:
		return b.unexpected(resp.StatusCode)
	case o.Method != "" && !o.IsRequest():
		_, message := m.Problem()
		return refusal(message)
	case m.ID == nil && o.ID != nil:
		m.ID = o.ID // It was refused before it was read.
		data = m.Encode()
	case o.Method == wire.Initialize && m.Result != nil:
		b.mu.Lock()
		b.revision, b.session = wire.AsObject(m.Result).Text("protocolVersion"), resp.Header.Get(wire.HeaderSession)
		b.mu.Unlock()
	}
	b.write(data)
	return nil
}

// refusal is the Runtime's own no, in words that are fit to pass on.
type refusal string

func (r refusal) Error() string { return string(r) }

func (b *bridge) unexpected(status int) error {
	if status/100 == 5 {
		return fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	}
	if plain, ok := strings.CutPrefix(b.url, "http:"); ok && status == http.StatusBadRequest {
		return refusal(fmt.Sprintf("%s answered HTTP 400, and not as a Runtime does. If it serves TLS, set RUNTIMEOS_URL to https:%s.", b.url, plain))
	}
	if status == http.StatusForbidden && strings.HasPrefix(b.url, "https:") {
		return refusal(b.url + " answered HTTP 403. If it needs a client certificate, set RUNTIMEOS_CLIENT_CERT and RUNTIMEOS_CLIENT_KEY.")
	}
	return refusal(fmt.Sprintf("%s answered HTTP %d, and not as a Runtime does. Check RUNTIMEOS_URL.", b.url, status))
}

// fail tells the log, and a client that waits, why there is no answer.
func (b *bridge) fail(o *outgoing, err error) {
	var no refusal
	var text string
	switch {
	case errors.As(err, &no):
		text = "Not run: " + string(no)
	case wire.Unsent(err):
		text = fmt.Sprintf("Not run: the Runtime at %s cannot be reached (%v). Try again when \"runtimeos serve\" is running there.", b.url, err)
	case o.Method == wire.CallTool || o.Method == "":
		text = fmt.Sprintf("No answer: the connection to the Runtime at %s broke (%v), and this call may or may not have run. Tell the user, and check before you repeat it.", b.url, err)
	default:
		text = fmt.Sprintf("No answer: the connection to the Runtime at %s broke (%v). Try again.", b.url, err)
	}
	b.log.Print(text)
	ids := []json.RawMessage{o.ID}
	var batch, failures []json.RawMessage
	if json.Unmarshal(o.line, &batch) == nil {
		ids = nil
		for _, item := range batch {
			ids = append(ids, wire.AsObject(item).Get("id"))
		}
	}
	for _, id := range ids {
		if id != nil && o.Result == nil && o.Error == nil {
			failures = append(failures, wire.Failure(id, jsonrpc.CodeInternalError, "%s", text).Encode())
		}
	}
	switch {
	case len(failures) == 0:
	case batch != nil:
		b.write(wire.Array(failures))
	default:
		b.write(failures[0])
	}
}
