package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\xef\xbb\xbf"

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Text returns a file's text as UTF-8, with "\n" for each line end and no byte
// order mark. It reads UTF-8, UTF-16 with or without a mark, and Windows-1252.
func Text(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return "", errors.New("this is a workbook or an archive, not text; save it as CSV or plain text in UTF-8")
	}
	enc, err := encodingOf(data)
	if err != nil {
		return "", err
	}
	if enc != nil {
		if data, err = enc.NewDecoder().Bytes(data); err != nil || bytes.ContainsRune(data, utf8.RuneError) {
			return "", errors.New("the file is cut short or in an unknown encoding; save it as UTF-8")
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("the file holds NUL bytes, so it is not text; save it as plain text in UTF-8")
	}
	return lineEnds.Replace(strings.TrimLeft(string(data), byteOrderMark)), nil
}

// encodingOf returns nil for UTF-8.
func encodingOf(data []byte) (encoding.Encoding, error) {
	var zeros [2]int // at even and at odd offsets
	for i, b := range data {
		if b == 0 {
			zeros[i%2]++
		}
	}
	wide := len(data)%2 == 0 && zeros[0]+zeros[1] > len(data)/16
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM), nil
	case bytes.HasPrefix(data, []byte("\xff\xfe")), wide && zeros[1] > 4*zeros[0]:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case bytes.HasPrefix(data, []byte("\xfe\xff")), wide && zeros[0] > 4*zeros[1]:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), nil
	case utf8.Valid(data):
		return nil, nil
	}
	return charmap.Windows1252, checkSingleByte(data)
}

// checkSingleByte refuses what Windows-1252 would garble: UTF-8 with a few
// stray bytes, and encodings such as Shift JIS, whose letters come in long runs
// of high bytes.
func checkSingleByte(data []byte) error {
	var stray, sequences, run, longest, line int
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		switch {
		case r < utf8.RuneSelf:
			run = 0
		case size > 1:
			sequences++
			run += size
		default:
			if stray == 0 {
				line = 1 + bytes.Count(data[:i], []byte("\n"))
			}
			stray++
			run++
		}
		longest = max(longest, run)
		i += size
	}
	if sequences >= stray || longest > 4 {
		return fmt.Errorf("line %d is not UTF-8, and the file's encoding cannot be told; save it as UTF-8", line)
	}
	return nil
}
