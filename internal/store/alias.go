package store

import (
	"strconv"
	"time"
)

// pointAt makes an alias name the record at an index, for ever.
func (tx *Tx) pointAt(key string, index int64) {
	aliases.put(tx, key, new(strconv.FormatInt(index, 10)), time.Time{})
}

// pointed returns the index that pointAt gave an alias, and whether it has one.
func (tx *Tx) pointed(key string) (index int64, ok bool) {
	text := aliases.get(tx, key)
	if text == nil {
		return 0, false
	}
	return tx.parseIndex(*text), true
}

func (tx *Tx) parseIndex(text string) int64 {
	index, err := strconv.ParseInt(text, 10, 64)
	tx.fail(err)
	return index
}
