package store

import (
	"embed"
	"errors"
	"fmt"
)

// migrations holds one script for each format, named by its number.
//
//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion is the number of the last migration, and the format that this build writes.
const schemaVersion = 1

// ErrFormat means that the store is in another format than this build's.
var ErrFormat = errors.New("the store's format is not this build's")

func checkFormat(format int64) error {
	switch {
	case format > schemaVersion:
		return fmt.Errorf("%w: it has format %d, and this build reads up to %d; upgrade runtimeos", ErrFormat, format, schemaVersion)
	case format < schemaVersion:
		return fmt.Errorf("%w: it has the older format %d; runtimeos serve migrates it", ErrFormat, format)
	}
	return nil
}

// migration returns the script that takes a store from a format to this build's. It
// must run as one transaction, and it takes the ledger's lock before it changes a table.
func migration(from int64) (string, error) {
	if from >= schemaVersion {
		return "", checkFormat(from)
	}
	script, stamp := "", fmt.Sprintf("UPDATE head SET format = %d;\n", schemaVersion)
	if from > 0 {
		script = stamp
	}
	for format := from + 1; format <= schemaVersion; format++ {
		text, err := migrations.ReadFile(fmt.Sprintf("migrations/%04d.sql", format))
		if err != nil {
			return "", err
		}
		script += string(text)
	}
	return script + stamp, nil
}
