package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/runtime-os/runtimeos/internal/document"
)

// maxLine is the most bytes in one run.
const maxLine = 256 << 20

// Read yields the runs of a JSON Lines file, plain or gzipped, one at a time. It ends
// at the first mistake, with document.Problems. A file with no runs is a mistake.
func Read(name string, r io.Reader) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		refuse := func(line int, err error) {
			yield(Run{}, document.Problems{{Pos: document.Position{File: name, Line: line}, Message: err.Error()}})
		}
		text, err := decode(r)
		if err != nil {
			refuse(0, unreadable(err))
			return
		}
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, maxLine)
		lines.Split(splitLines())
		number, runs := 0, 0
		for lines.Scan() {
			number++
			// Files that were joined have a byte order mark at each seam.
			line := bytes.Trim(lines.Bytes(), " \t\r\x1a\ufeff")
			if len(line) == 0 {
				continue
			}
			run, err := parseRun(line, number)
			if err != nil {
				if lines.Err() != nil {
					err = unreadable(lines.Err())
				}
				refuse(number, err)
				return
			}
			if runs++; !yield(run, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			refuse(number+1, unreadable(err))
		} else if runs == 0 {
			refuse(0, errors.New("there are no runs; "+shape))
		}
	}
}

// decode undoes gzip and UTF-16.
func decode(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	head, _ := in.Peek(2) // The next read meets the same error.
	if string(head) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReader(unzipped)
		head, _ = in.Peek(2)
	}
	unmarked := encoding.Nop
	switch {
	case len(head) < 2:
	case head[0] == 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case head[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return transform.NewReader(in, unicode.BOMOverride(unmarked.NewDecoder())), nil
}

// splitLines ends a line at LF, or at a lone CR between two objects. It remembers how
// far it has looked, so that a long line is not searched again at every read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		from, end := max(searched-2, 0), len(data)
		if i := bytes.IndexByte(data[from:], '\n'); i >= 0 {
			end = from + i
		}
		if i := bytes.Index(data[from:end], []byte("}\r{")); i >= 0 {
			end = from + i + 1
		}
		if searched = end; len(data) == 0 || end == len(data) && !atEOF {
			return 0, nil, nil
		}
		searched = 0
		return min(end+1, len(data)), data[:end], nil
	}
}

func unreadable(err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("this line is longer than %d MiB; %s", maxLine>>20, shape)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is cut short; copy it again")
	}
	return fmt.Errorf("the file cannot be read: %w", err)
}
