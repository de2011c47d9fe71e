package api

import (
	"bytes"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
)

// errMalformed stands for a fault that call.Parse can place and explain.
var errMalformed = errors.New("it is not one strict JSON object")

// scanner splits an object into its members. It refuses what call.Parse
// refuses, but builds no values: only arguments need that.
type scanner struct {
	text  []byte
	input bytes.Buffer
	dec   jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) reset(text []byte) {
	s.text, s.input = text, *bytes.NewBuffer(text)
	s.dec.Reset(&s.input)
}

// members calls visit with each name of the object in text. visit must take the value.
func members(text []byte, visit func(name string, s *scanner) error) error {
	s := scanners.Get().(*scanner)
	s.reset(text)
	defer func() {
		s.reset(nil)
		scanners.Put(s)
	}()
	if open, err := s.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return errMalformed
	}
	for {
		token, err := s.dec.ReadToken()
		if err != nil {
			return errMalformed
		}
		if token.Kind() == '}' {
			break
		}
		if err := visit(token.String(), s); err != nil {
			return err
		}
	}
	if len(bytes.Trim(text[s.dec.InputOffset():], " \t\r\n")) > 0 {
		return errMalformed
	}
	return nil
}

// value returns the next value, which shares the scanned text's memory.
func (s *scanner) value() ([]byte, error) {
	start, depth := s.dec.InputOffset(), s.dec.StackDepth()
	for {
		before := s.dec.InputOffset()
		token, err := s.dec.ReadToken()
		if err != nil || s.dec.StackDepth() > call.MaxDepth || token.Kind() == '0' && !fits(s.since(before)) {
			return nil, errMalformed
		}
		if s.dec.StackDepth() == depth {
			return s.since(start), nil
		}
	}
}

// unlimited is value without the limits on depth and digits.
func (s *scanner) unlimited() ([]byte, error) {
	start := s.dec.InputOffset()
	if err := s.dec.SkipValue(); err != nil {
		return nil, errMalformed
	}
	return s.since(start), nil
}

func (s *scanner) since(offset int64) []byte {
	end := s.dec.InputOffset()
	return bytes.TrimLeft(s.text[offset:end:end], ":, \t\r\n")
}

func fits(number []byte) bool {
	if len(number) <= call.MaxDigits && !bytes.ContainsAny(number, "eE") {
		return true
	}
	_, err := call.ParseDecimal(string(number))
	return err == nil
}
