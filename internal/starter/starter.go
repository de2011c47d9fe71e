// Package starter sets up a folder for a first Runtime: a configuration, a
// cautious policy, and a token each for one agent and one person.
package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
)

// Agent is the policy's one agent.
const Agent = "assistant"

// The files in the keys folder that hold the first tokens.
const (
	AgentTokenFile    = "agent.token"
	ApproverTokenFile = "approver.token"
)

// Options say what to set up.
type Options struct {
	Config     string // the absolute path of the configuration to write
	Listen     string
	Person     string    // the one approver
	Servers    []*Server // from ReadClient; Create fills them in
	AdminToken string    // empty keeps one in the keys folder
}

// Project is what Create made. Its paths are absolute.
type Project struct {
	Config        string    `json:"config"`
	Policy        string    `json:"policy"`
	GitIgnore     string    `json:"gitignore,omitempty"` // if Create wrote it
	URL           string    `json:"url"`
	Person        string    `json:"person"`
	AgentToken    string    `json:"agent_token_file"`
	ApproverToken string    `json:"approver_token_file"`
	Servers       []*Server `json:"servers"`
	Warnings      []string  `json:"warnings"`

	dir, listen string
	store, keys string   // names within dir
	made        []string // what to take away again if a later step fails
}

// Check returns an error that wraps fs.ErrExist if Create would have to overwrite a file.
func Check(configPath string) error {
	for _, path := range []string{configPath, filepath.Join(filepath.Dir(configPath), config.DefaultPolicy)} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w, and init never overwrites; move it away, or run init in another folder", filepath.Base(path), fs.ErrExist)
		}
	}
	return nil
}

// Create connects to the servers, writes the files and issues the tokens. It
// overwrites nothing, and after an error it takes away what it made.
func Create(ctx context.Context, o Options) (_ *Project, err error) {
	if err := Check(o.Config); err != nil {
		return nil, err
	}
	p := &Project{
		Config: o.Config, Person: o.Person, Servers: append([]*Server{}, o.Servers...), Warnings: []string{},
		dir: filepath.Dir(o.Config), listen: o.Listen,
	}
	p.Policy = filepath.Join(p.dir, config.DefaultPolicy)
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			for _, path := range p.made {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
	}()
	p.chooseFolders()
	if err := p.discover(ctx); err != nil {
		return nil, err
	}
	// A credential can hide in any argument, so every imported file is private.
	mode := fs.FileMode(0o644)
	if len(p.Servers) > 0 {
		mode = 0o600
	}
	if err := errors.Join(p.write(p.Config, p.configText(), mode), p.write(p.Policy, p.policyText(), 0o644)); err != nil {
		return nil, err
	}
	if err := p.issueTokens(ctx, o.AdminToken); err != nil {
		return nil, err
	}
	for _, s := range p.Servers {
		if s.exposesKeys {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s is given a folder that holds %s and the policy, so an agent could read the tokens and approve its own calls. Give it a narrower folder, or move the Runtime's files out of it.", s.Upstream, p.keys))
		}
	}
	return p, p.ignore()
}

// chooseFolders takes up an earlier Runtime's folders, but never one that holds something else.
func (p *Project) chooseFolders() {
	p.store, p.keys = config.DefaultStore, config.DefaultKeys
	if _, err := keys.ReadVerifierKey(filepath.Join(p.dir, p.keys)); err == nil {
		return
	}
	for _, name := range []*string{&p.store, &p.keys} {
		entries, err := os.ReadDir(filepath.Join(p.dir, *name))
		if len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			*name = "runtimeos-" + *name
		}
		if _, err := os.Lstat(filepath.Join(p.dir, *name)); errors.Is(err, fs.ErrNotExist) {
			p.made = append(p.made, filepath.Join(p.dir, *name))
		}
	}
}

func (p *Project) write(path, text string, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	p.made = append(p.made, path)
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// ignore keeps secrets out of git. Where there is a .gitignore already, it is
// left alone, and the keys and the store each get one of their own.
func (p *Project) ignore() error {
	name := filepath.Base(p.Config)
	credentials := slices.ContainsFunc(p.Servers, func(s *Server) bool { return s.credentials && s.State != Skipped })
	lines := []string{"/" + p.keys + "/", "/" + p.store + "/"}
	if credentials {
		lines = append(lines, "/"+name)
	}
	path := filepath.Join(p.dir, ".gitignore")
	err := p.write(path, strings.Join(lines, "\n")+"\n", 0o644)
	advice := "git ignores it"
	switch {
	case err == nil:
		p.GitIgnore = path
	case !errors.Is(err, fs.ErrExist):
		return err
	default:
		advice = "you should add it to .gitignore"
		for _, folder := range []string{p.keys, p.store} {
			if err := p.write(filepath.Join(p.dir, folder, ".gitignore"), "*\n", 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	if credentials {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s may hold credentials, so only you can read it, and %s. To share it, write each as ${NAME} and set NAME for serve.", name, advice))
	}
	return nil
}
