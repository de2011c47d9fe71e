package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"
)

// ErrTooLarge is a message past its reader's limit.
var ErrTooLarge = errors.New("the message is too large")

// Lines reads lines in bounded memory.
type Lines struct {
	r     *bufio.Reader
	limit int
}

// NewLines reads lines of at most limit bytes from r.
func NewLines(r io.Reader, limit int) *Lines { return &Lines{bufio.NewReader(r), limit} }

// Next returns the next line, less its ending. A line past the limit gives
// ErrTooLarge with only its two ends, for FindID, and reading may go on.
func (l *Lines) Next() ([]byte, error) {
	var line []byte
	cut := false
	for {
		part, err := l.r.ReadSlice('\n')
		line = append(line, part...)
		if (cut || len(line) > l.limit+len("\r\n")) && len(line) > 2*edge {
			line, cut = append(line[:edge:edge], line[len(line)-edge:]...), true
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		if cut || len(line) > l.limit {
			return line, ErrTooLarge
		}
		return line, nil
	}
}

// Events reads the messages of a server-sent event stream.
type Events struct {
	lines *Lines
	begun bool
	// LastID is the id of the last whole event, from which a stream is resumed.
	LastID string
	// Retry is how long the server asked its client to wait before resuming.
	Retry time.Duration
}

// NewEvents reads events of at most MaxReply bytes from r.
func NewEvents(r io.Reader) *Events { return &Events{lines: NewLines(r, MaxReply)} }

// Next returns the data of the next message. An event that is cut short is dropped.
func (e *Events) Next() ([]byte, error) { return e.NextOf("message") }

// NextOf returns the data of the next event of one of these types, and skips any others.
func (e *Events) NextOf(wanted ...string) ([]byte, error) {
	var data []byte
	id, kind := e.LastID, ""
	for {
		line, err := e.lines.Next()
		if err != nil {
			return nil, err
		}
		if !e.begun { // A stream may start with a byte order mark.
			line, e.begun = bytes.TrimPrefix(line, []byte("\ufeff")), true
		}
		if len(line) == 0 {
			e.LastID = id
			if data = bytes.TrimSpace(data); len(data) > 0 && slices.Contains(wanted, cmp.Or(kind, "message")) {
				return data, nil
			}
			data, kind = nil, ""
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if len(data)+len(value) > MaxReply {
				return nil, ErrTooLarge
			}
			data = append(append(data, value...), '\n')
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// ReadAll reads a body of at most limit bytes, or returns ErrTooLarge.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err == nil && len(data) > limit {
		return nil, ErrTooLarge
	}
	return data, err
}
