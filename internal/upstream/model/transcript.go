package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

// maxContent leaves room for a stream's text to grow when it is quoted as JSON.
const maxContent = call.MaxResult / 2

// transcript is what the ledger keeps of a reply: the hash of the bytes that the
// caller was given, and the bytes too if the config asks for them and they fit.
type transcript struct {
	Status    int             `json:"status"`
	RequestID string          `json:"request_id,omitempty"`
	SHA256    string          `json:"sha256"`
	Bytes     int             `json:"bytes"`
	Content   json.RawMessage `json:"content,omitempty"`

	hash    hash.Hash
	keep    bool
	content []byte
}

func (x *exchange) newTranscript(resp *http.Response) *transcript {
	id := cmp.Or(resp.Header.Get("Request-Id"), resp.Header.Get("X-Request-Id"))
	return &transcript{Status: resp.StatusCode, RequestID: x.client.Brief(id), hash: sha256.New(), keep: x.recordContent}
}

func (t *transcript) add(piece []byte) {
	t.hash.Write(piece)
	if t.Bytes += len(piece); t.Bytes > maxContent {
		t.keep, t.content = false, nil
	}
	if t.keep {
		t.content = append(t.content, piece...)
	}
}

func (t *transcript) result() *call.Result {
	t.SHA256 = hex.EncodeToString(t.hash.Sum(nil))
	if t.keep {
		t.Content = asResult(t.content).Raw
	}
	raw, _ := call.Marshal(t) // Its one raw part is valid.
	return &call.Result{Raw: raw}
}

// asResult returns a body as it is if that is JSON, and otherwise as a string.
func asResult(body []byte) *call.Result {
	if value(body) != nil {
		return &call.Result{Raw: body}
	}
	return &call.Result{Raw: call.Canonical(strings.ToValidUTF8(string(body), "\ufffd"))}
}
