package keys

import (
	"errors"
	"io/fs"
)

const clockFile = "clock"

// ClockMark returns what SaveClockMark was last given, or "".
func (k *Keys) ClockMark() (string, error) {
	text, err := k.folder.read(clockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// SaveClockMark keeps a site's time where a restore of the store does not reach it.
func (k *Keys) SaveClockMark(text string) error {
	k.saving.Lock()
	defer k.saving.Unlock()
	return k.folder.write(clockFile, text)
}
