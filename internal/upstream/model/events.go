package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"github.com/runtime-os/runtimeos/internal/call"
)

// newEventScanner yields server-sent events with every byte that they came with, each as
// soon as its blank line has. A last piece with no blank line is yielded too.
func newEventScanner(r io.Reader) *bufio.Scanner {
	s := bufio.NewScanner(r)
	s.Buffer(nil, call.MaxResult)
	searched := 0
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := eventEnd(data, searched)
		if end == 0 && atEOF {
			end = len(data)
		}
		if end == 0 {
			searched = max(0, len(data)-len("\n\r\n"))
			return 0, nil, nil
		}
		searched = 0
		return end, data[:end], nil
	})
	return s
}

// eventEnd returns the offset after the first blank line from an offset on, or 0.
func eventEnd(data []byte, from int) int {
	for i := from; i < len(data); i++ {
		if data[i] != '\n' && data[i] != '\r' {
			continue
		}
		for _, blank := range []string{"\n\n", "\n\r\n", "\r\r"} {
			if bytes.HasPrefix(data[i:], []byte(blank)) {
				return i + len(blank)
			}
		}
	}
	return 0
}

// dataOf joins an event's data lines.
func dataOf(event []byte) []byte {
	var lines [][]byte
	for line := range bytes.FieldsFuncSeq(bytes.TrimPrefix(event, []byte("\ufeff")), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			lines = append(lines, bytes.TrimPrefix(data, []byte(" ")))
		}
	}
	return bytes.Join(lines, []byte("\n"))
}

// isWhole reports whether an event's data is all there, though its blank line is not.
func isWhole(data []byte) bool { return string(data) == "[DONE]" || json.Valid(data) }
