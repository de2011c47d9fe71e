package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
)

// A backup is a gzip stream: one line of JSON, then frames. A frame is a byte for its
// kind and then its fields, each a uvarint of its length and its bytes.
const (
	formatName = "runtimeos-backup"
	version    = 1

	recordFrame = 'r' // leaf, salt, body, the redacted copy's salt, the redacted copy
	vaultFrame  = 'v' // key, sealed value, expiry
	sealFrame   = 's' // a keyed hash of all that came before

	maxField = 1 << 30
)

var fieldCounts = map[byte]int{recordFrame: 5, vaultFrame: 3, sealFrame: 1}

type header struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Created time.Time `json:"created"`
	// Keys tells the keys folder that the backup needs from any other.
	Keys string `json:"keys"`
}

func seal(k *keys.Keys, sum hash.Hash) string { return k.Hash("backup", string(sum.Sum(nil))) }

type fileWriter struct {
	keys *keys.Keys
	zip  *gzip.Writer
	sum  hash.Hash
	out  *bufio.Writer
}

func newFileWriter(w io.Writer, k *keys.Keys, created time.Time) (*fileWriter, error) {
	zip, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	f := &fileWriter{keys: k, zip: zip, sum: sha256.New()}
	f.out = bufio.NewWriterSize(io.MultiWriter(zip, f.sum), 1<<16)
	return f, json.NewEncoder(f.out).Encode(header{Format: formatName, Version: version, Created: created, Keys: k.Hash("backup")})
}

// frame needs only its last error, since a bufio.Writer's sticks.
func (f *fileWriter) frame(kind byte, fields ...[]byte) error {
	err := f.out.WriteByte(kind)
	for _, field := range fields {
		_, _ = f.out.Write(binary.AppendUvarint(f.out.AvailableBuffer(), uint64(len(field))))
		_, err = f.out.Write(field)
	}
	return err
}

func (f *fileWriter) record(r ledger.Record) error {
	return f.frame(recordFrame, r.Leaf, r.Body.Salt, r.Body.JSON, r.Redacted.Salt, r.Redacted.JSON)
}

func (f *fileWriter) vault(r store.Row) error {
	return f.frame(vaultFrame, []byte(r.Key), r.State, strconv.AppendInt(nil, r.Expires, 10))
}

func (f *fileWriter) close() error {
	if err := f.out.Flush(); err != nil {
		return err
	}
	return errors.Join(f.frame(sealFrame, []byte(seal(f.keys, f.sum))), f.out.Flush(), f.zip.Close())
}

var errNoBackup = errors.New("it is not a backup that `runtimeos backup` wrote")

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short; copy it again, or use another backup")
	}
	return fmt.Errorf("it is damaged (%w); copy it again, in binary mode, or use another backup", cause)
}

// readFile passes each record to visit, and returns the vault. Nothing that visit was
// given can be believed unless it returns no error. The stream may have been unzipped.
func readFile(file *bufio.Reader, k *keys.Keys, visit func(ledger.Record) error) (vault []store.Row, err error) {
	in := file
	if zipped(file) {
		zip, err := gzip.NewReader(file)
		if err != nil {
			return nil, damaged(err)
		}
		in = bufio.NewReaderSize(zip, 1<<16)
	}
	sum := sha256.New()
	if err := readHeader(in, k, sum); err != nil {
		return nil, err
	}
	for index := int64(0); ; {
		want := ""
		if next, _ := in.Peek(1); len(next) == 1 && next[0] == sealFrame {
			want = seal(k, sum)
		}
		kind, f, err := readFrame(in, sum)
		switch {
		case err != nil:
			return nil, damaged(err)
		case kind == recordFrame:
			r := ledger.Record{Index: index, Leaf: f[0], Body: ledger.Part{Salt: f[1], JSON: f[2]}, Redacted: ledger.Part{Salt: f[3], JSON: f[4]}}
			if err := visit(r); err != nil {
				return nil, err
			}
			index++
		case kind == vaultFrame:
			expires, _ := strconv.ParseInt(string(f[2]), 10, 64) // The seal vouches for it.
			vault = append(vault, store.Row{Key: string(f[0]), State: f[1], Expires: expires})
		case subtle.ConstantTimeCompare(f[0], []byte(want)) != 1:
			return nil, damaged(errors.New("its seal does not match"))
		default:
			if _, err := in.ReadByte(); !errors.Is(err, io.EOF) {
				return nil, damaged(cmp.Or(err, errors.New("something follows its end")))
			}
			return vault, nil
		}
	}
}

func zipped(in *bufio.Reader) bool {
	start, _ := in.Peek(2)
	return bytes.Equal(start, []byte{0x1f, 0x8b})
}

func isBackup(in *bufio.Reader) bool {
	start, _ := in.Peek(64)
	return zipped(in) || bytes.Contains(start, []byte(formatName))
}

func readHeader(in *bufio.Reader, k *keys.Keys, sum hash.Hash) error {
	line, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return damaged(err)
	}
	sum.Write(line)
	var h header
	switch err := json.Unmarshal(line, &h); {
	case err != nil || h.Format != formatName:
		return fmt.Errorf("%w; if it is a compressed export, unpack it first", errNoBackup)
	case h.Version > version:
		return fmt.Errorf("it has format %d, and this build reads up to %d; upgrade runtimeos", h.Version, version)
	case h.Keys != k.Hash("backup"):
		return errors.New("it was made with another keys folder; put that folder back, or point keys at it in the config")
	}
	return nil
}

func readFrame(in *bufio.Reader, sum hash.Hash) (kind byte, fields [][]byte, err error) {
	if kind, err = in.ReadByte(); err != nil {
		return 0, nil, err
	}
	if sum.Write([]byte{kind}); fieldCounts[kind] == 0 {
		return 0, nil, errors.New("a frame is of no known kind")
	}
	fields = make([][]byte, fieldCounts[kind])
	for i := range fields {
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return 0, nil, err
		}
		if sum.Write(binary.AppendUvarint(nil, size)); size > maxField {
			return 0, nil, errors.New("a field is impossibly long")
		}
		if size == 0 {
			continue
		}
		// The buffer grows with what is there, whatever a damaged length says.
		field := bytes.NewBuffer(make([]byte, 0, min(size, 1<<20)+bytes.MinRead))
		if _, err := io.CopyN(field, in, int64(size)); err != nil {
			return 0, nil, err
		}
		fields[i] = field.Bytes()
		sum.Write(fields[i])
	}
	return kind, fields, nil
}
