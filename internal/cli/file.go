package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// writeFile gives path all that write writes, or leaves it as it was. Only its
// owner can read a new file. A device or a pipe is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return badInputf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	buffered := bufio.NewWriterSize(temp, 1<<16)
	if err = write(buffered); err == nil {
		err = errors.Join(buffered.Flush(), temp.Sync())
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // The first error is the one to report.
	}
	return err
}

func writeData(path string, data []byte) error {
	return writeFile(path, func(w io.Writer) error { _, err := w.Write(data); return err })
}

// replaceFile is writeData that keeps the permissions of a file that exists.
func replaceFile(path string, data []byte) error {
	old, missing := os.Stat(path)
	if err := writeData(path, data); err != nil || missing != nil {
		return err
	}
	return os.Chmod(path, old.Mode().Perm())
}

// writeSecret is writeData that first makes a folder which only its owner can enter.
func writeSecret(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeData(path, data)
}
