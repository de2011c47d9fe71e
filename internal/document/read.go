package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	// MaxSize is the most bytes that a document may hold.
	MaxSize = 16 << 20
	// maxItems bounds the parser's memory, which is about a kilobyte for each value however short.
	maxItems = 1_000_000
)

// ReadFile reads no more of a file than Parse needs to refuse it as too large.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return data, f.Close()
}

func checkSize(data []byte) error {
	if len(data) > MaxSize {
		return fmt.Errorf("the file is larger than %d MiB; split it", MaxSize>>20)
	}
	items := 0
	for _, mark := range []byte("\n,[{") {
		items += bytes.Count(data, []byte{mark})
	}
	if items > maxItems {
		return errors.New("the file has more than 1,000,000 lines and items; split it, or put its tables in CSV or JSON files")
	}
	return nil
}
