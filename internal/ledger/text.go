package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/runtime-os/runtimeos/internal/call"
)

// maxLine bounds the memory that one line of an export can take.
const maxLine = 256 << 20

var errLongLine = errors.New("the line is too long")

// lines reads text a line at a time, however it was saved: with CRLF, with a
// byte order mark, or as UTF-16. UTF-8 passes through untouched, valid or not.
type lines struct {
	r      *bufio.Reader
	long   []byte // reused for lines that outgrow r's buffer
	number int64  // of the line last read, from 1
	utf16  bool
}

func newLines(r io.Reader, bufferSize int) (*lines, error) {
	l := &lines{r: bufio.NewReaderSize(r, bufferSize)}
	start, err := l.r.Peek(3)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch s := string(start); {
	case s == "\xef\xbb\xbf":
		_, _ = l.r.Discard(3) // They are buffered.
	case strings.HasPrefix(s, "\xff\xfe"), strings.HasPrefix(s, "\xfe\xff"):
		decoded := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(l.r)
		l.r, l.utf16 = bufio.NewReaderSize(decoded, bufferSize), true
	}
	return l, nil
}

// read returns the next line, trimmed and valid until the next call, or io.EOF.
func (l *lines) read(limit int) ([]byte, error) {
	line, err := l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		l.long = append(l.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(l.long) <= limit {
			line, err = l.r.ReadSlice('\n')
			l.long = append(l.long, line...)
		}
		line = l.long
	}
	if len(line) > limit {
		return nil, fmt.Errorf("line %d: %w: the limit is %d MiB", l.number+1, errLongLine, limit>>20)
	}
	if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	l.number++
	return bytes.Trim(line, " \t\r\n"), nil
}

// next is read, passing over empty lines.
func (l *lines) next(limit int) ([]byte, error) {
	for {
		if line, err := l.read(limit); err != nil || len(line) > 0 {
			return line, err
		}
	}
}

// plainText returns a small file's lines, trimmed and joined by \n.
func plainText(data []byte) string {
	var text strings.Builder
	l, err := newLines(bytes.NewReader(data), 512)
	for err == nil {
		var line []byte
		line, err = l.read(maxLine)
		text.Write(line)
		text.WriteByte('\n')
	}
	return strings.TrimSpace(text.String())
}

// restoreNote undoes what saving does to a checkpoint. That includes the dash
// before a signature, which is not signed and which code pages garble. It also
// takes a checkpoint out of an export's last line.
func restoreNote(saved []byte) []byte {
	text := plainText(saved)
	if signed, err := new(splitter).checkpoint([]byte(text)); err == nil {
		return signed
	}
	body, signatures, ok := strings.Cut(text, "\n\n")
	if !ok {
		return saved
	}
	restored := []byte(body + "\n\n")
	for line := range strings.Lines(signatures) {
		if _, signature, ok := strings.Cut(line, " "); ok {
			restored = fmt.Appendf(restored, "— %s\n", strings.TrimSpace(signature))
		}
	}
	return restored
}

// printable makes text from a file safe to show in a terminal.
func printable(text string) string {
	text = call.Shorten(text, 100)
	if quoted := strconv.Quote(text); quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}
