package keys

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

const witnessesFile = "witnesses.json"

// Witnessed is where one witness stands. It is kept outside the store, so that it
// outlasts a restore, and each replica has its own.
type Witnessed struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// Checkpoint is the last that it cosigned, at Time, when there were Size records.
	Checkpoint string    `json:"checkpoint,omitempty"`
	Size       int64     `json:"size"`
	Time       time.Time `json:"time,omitzero"`
	// Problem is why the last attempt failed, and what to do. Attempts have failed from Since.
	Problem string    `json:"problem,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Forked says that it refuses because it has seen records that the ledger lacks.
	Forked bool `json:"forked,omitempty"`
}

// Witnesses returns what SaveWitnesses last saved.
func (k *Keys) Witnesses() ([]Witnessed, error) { return readWitnesses(k.folder) }

// ReadWitnesses is Witnesses for a folder. It creates nothing, and reads no private key.
func ReadWitnesses(dir string) ([]Witnessed, error) { return readWitnesses(disk(dir)) }

func readWitnesses(f folder) (all []Witnessed, err error) {
	text, err := f.read(witnessesFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the witnesses' signatures: %w", err)
	case json.Unmarshal([]byte(text), &all) != nil:
		return nil, fmt.Errorf("%s is damaged; delete it, and the witnesses will sign again", f.path(witnessesFile))
	}
	return all, nil
}

// SaveWitnesses replaces what is known of the witnesses, atomically and durably.
func (k *Keys) SaveWitnesses(all []Witnessed) error {
	if len(all) == 0 {
		return k.folder.remove(witnessesFile)
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return k.folder.write(witnessesFile, string(text))
}
