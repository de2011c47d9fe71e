// Package wire is MCP's framing, for those who relay it: JSON-RPC messages that
// keep their bytes, lines, event streams and HTTP headers. A2A shares its messages
// and streams. The SDKs' own types drop unknown fields, and their transports cannot
// say whether a call was sent.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/call"
)

// MaxReply is the size of the largest message: a result, and room for its frame.
const MaxReply = call.MaxResult + 64<<10

// Message is a request, a notification (no ID) or a response (no Method).
type Message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

// Decode reads one message, which shares data's memory.
func Decode(data []byte) (Message, error) {
	o, err := ParseObject(data)
	if err != nil {
		return Message{}, err
	}
	return MessageOf(o)
}

// MessageOf reads a message from its members.
func MessageOf(o Object) (Message, error) {
	m := Message{ID: o.Get("id"), Method: o.Text("method"), Params: o.Get("params"), Result: o.Get("result"), Error: o.Get("error")}
	switch {
	case o.Text("jsonrpc") != "2.0":
		return Message{}, errors.New(`it lacks "jsonrpc": "2.0"`)
	case m.ID != nil && !wholeID.Match(m.ID):
		return Message{}, errors.New(`its "id" must be a string or a number`)
	case m.Method == "" && (m.Result == nil) == (m.Error == nil):
		return Message{}, errors.New(`it must have one of "method", "result" and "error"`)
	}
	return m, nil
}

// IsRequest reports whether m expects a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Encode returns the message on one line.
func (m Message) Encode() []byte {
	o := Object{{"jsonrpc", Quote("2.0")}}
	switch {
	case m.ID != nil:
		o = append(o, Member{"id", m.ID})
	case m.Method == "":
		o = append(o, Member{"id", json.RawMessage("null")})
	}
	if m.Method != "" {
		o = append(o, Member{"method", Quote(m.Method)})
	}
	for _, member := range []Member{{"params", m.Params}, {"result", m.Result}, {"error", m.Error}} {
		if member.Value != nil {
			o = append(o, member)
		}
	}
	return OneLine(o.JSON())
}

// OneLine drops the line breaks of valid JSON, where they are only white space.
func OneLine(data []byte) []byte {
	for _, lineBreak := range []byte("\r\n") {
		if bytes.IndexByte(data, lineBreak) >= 0 {
			data = bytes.ReplaceAll(data, []byte{lineBreak}, nil)
		}
	}
	return data
}

// Failure returns an error response.
func Failure(id json.RawMessage, code int, format string, args ...any) Message {
	return Message{ID: id, Error: Object{
		{"code", json.RawMessage(strconv.Itoa(code))},
		{"message", Quote(fmt.Sprintf(format, args...))},
	}.JSON()}
}

// Problem returns the code and message of an error response.
func (m Message) Problem() (code int, message string) {
	o := AsObject(m.Error)
	code, _ = strconv.Atoi(string(o.Get("code"))) // Zero is no code that anyone acts on.
	return code, o.Text("message")
}

const (
	idPattern     = `("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)`
	otherMembers  = `(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,)*`
	latterMembers = `(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*")*`
	// edge is how much of each end of a message FindID reads.
	edge = 512
)

var (
	wholeID    = regexp.MustCompile(`^` + idPattern + `$`)
	leadingID  = regexp.MustCompile(`^\s*\{` + otherMembers + `\s*"id"\s*:\s*` + idPattern + `\s*[,}]`)
	trailingID = regexp.MustCompile(`,\s*"id"\s*:\s*` + idPattern + latterMembers + `\s*\}\s*$`)
)

// FindID returns the id of a message that cannot be decoded, so that its caller
// is told at once. It looks at both ends, where SDKs put it, and may return nil.
func FindID(data []byte) json.RawMessage {
	if m := leadingID.FindSubmatch(data[:min(len(data), edge)]); m != nil {
		return m[1]
	}
	if m := trailingID.FindSubmatch(data[max(0, len(data)-edge):]); m != nil {
		return m[1]
	}
	return nil
}
