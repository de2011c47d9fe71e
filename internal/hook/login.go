package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Login is the Runtime and the token that an agent's hook was installed with. It is kept
// apart from the agent's settings, which get committed, and its environment, which tools see.
type Login struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// LoginFile returns where the agent's Login is kept.
func (a *Agent) LoginFile() (string, error) {
	dir, err := Folder()
	return filepath.Join(dir, a.Name+".json"), err
}

// Login returns the saved login, or the zero value if there is none.
func (a *Agent) Login() (l Login, err error) {
	path, err := a.LoginFile()
	if err != nil {
		return l, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil && (json.Unmarshal(data, &l) != nil || l.URL == "" || l.Token == "") {
		err = fmt.Errorf("%s is damaged; `runtimeos hook install %s` writes it again", path, a.Name)
	}
	return l, err
}
