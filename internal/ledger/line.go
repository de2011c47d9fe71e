package ledger

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// verbatim lets a body hold whatever bytes were recorded: its hash is what counts.
var verbatim = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// splitter finds the members of a line without copying or respelling them.
type splitter struct {
	buf bytes.Buffer
	dec jsontext.Decoder
}

// split sets values[i] to the raw JSON of the member names[i], if line has it.
// It refuses unknown and repeated members, since no hash would cover them.
func (s *splitter) split(line []byte, names []string, values ...*[]byte) error {
	s.buf = *bytes.NewBuffer(line)
	s.dec.Reset(&s.buf, verbatim)
	if open, err := s.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	for s.dec.PeekKind() != '}' {
		token, err := s.dec.ReadToken()
		if err != nil {
			return syntaxError(err)
		}
		name := token.String()
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf(`it has an unknown member "%s"`, printable(name))
		}
		if *values[i] != nil {
			return fmt.Errorf("it has the member %q twice", name)
		}
		value, err := s.dec.ReadValue()
		if err != nil {
			return syntaxError(err)
		}
		end := int(s.dec.InputOffset())
		*values[i] = line[end-len(value) : end]
	}
	if _, err := s.dec.ReadToken(); err != nil {
		return syntaxError(err)
	}
	if s.dec.InputOffset() != int64(len(line)) {
		return errors.New("more follows its JSON object")
	}
	return nil
}

func syntaxError(err error) error {
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is not valid JSON at byte %d", syntax.ByteOffset+1)
	}
	return errors.New("it ends too early")
}

// recordLine holds the raw JSON of each member of a record's line.
type recordLine struct {
	index, leaf, salt, body, chain []byte
}

var recordMembers = []string{"index", "leaf", "salt", "body", "chain"}

func (s *splitter) record(line []byte) (recordLine, error) {
	var r recordLine
	if err := s.split(line, recordMembers, &r.index, &r.leaf, &r.salt, &r.body, &r.chain); err != nil {
		return r, err
	}
	if r.index == nil || r.leaf == nil || r.chain == nil {
		return r, errors.New(`it needs "index", "leaf" and "chain"`)
	}
	return r, nil
}

func (s *splitter) checkpoint(line []byte) ([]byte, error) {
	var raw []byte
	if err := s.split(line, []string{"checkpoint"}, &raw); err != nil {
		return nil, err
	}
	signed, err := jsontext.AppendUnquote(nil, raw)
	if err != nil {
		return nil, errors.New(`its "checkpoint" is not a string`)
	}
	return signed, nil
}

// decodeExactly fills dst from a JSON string of canonical base64, or reports false.
func decodeExactly(dst, raw []byte) bool {
	var textBuf, dataBuf [64]byte
	text, err := jsontext.AppendUnquote(textBuf[:0], raw)
	if err != nil || len(text) != base64.StdEncoding.EncodedLen(len(dst)) {
		return false
	}
	data, err := strictBase64.AppendDecode(dataBuf[:0], text)
	copy(dst, data)
	return err == nil && len(data) == len(dst)
}

var strictBase64 = base64.StdEncoding.Strict()
