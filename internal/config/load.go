package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

var fileKeys = []string{"listen", "url", "store", "keys", "policy", "hold", "caps", "upstreams", "tls", "oidc", "notify", "witnesses", "retention", "edge", "events"}

// Load reads a configuration file. All of a bad file's mistakes come back at
// once, as document.Problems. A missing file's error wraps fs.ErrNotExist.
func Load(path string) (*Config, error) { return load(path, true) }

// Locate is Load for commands that only need to find the Runtime and its files.
// It leaves out the upstreams, whose credentials such a command does not have.
func Locate(path string) (*Config, error) { return load(path, false) }

// folder is where the file is, and so where its relative paths start.
type folder string

func load(path string, withUpstreams bool) (*Config, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(path, data)
	if err != nil {
		return nil, err
	}
	c := &Config{Listen: DefaultListen, Hold: DefaultHold}
	if c.Path, err = filepath.Abs(path); err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	dir := folder(filepath.Dir(c.Path))

	checkSections(root)
	c.TLS = dir.readTLS(root.Get("tls"))
	readAddress(c, root)
	dir.readStore(c, root)
	c.Policy = dir.path(root.Get("policy"), DefaultPolicy)
	c.Caps = readCaps(root.Get("caps"))
	c.Witnesses = readWitnesses(root.Get("witnesses"))
	c.Retention = readRetention(root.Get("retention"))
	if hold := root.Get("hold"); hold != nil {
		c.Hold = duration(hold)
	}
	c.Edge = readEdge(c, root, withUpstreams)
	c.OIDC = readOIDC(root.Get("oidc"), withUpstreams)
	if withUpstreams {
		c.Notify = readNotify(root.Get("notify"))
		c.Events = dir.readEvents(root.Get("events"))
		for _, e := range root.Get("upstreams").Entries() {
			c.Upstreams = append(c.Upstreams, dir.upstream(e))
		}
		checkEchoes(c.Upstreams, root.Get("upstreams"))
	}
	if problems := root.Problems(); len(problems) > 0 {
		return nil, mask(problems, root)
	}
	return c, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; name the configuration with --config, or write one with `runtimeos init`", path, fs.ErrNotExist)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(f, document.MaxSize+1))
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	return data, nil
}

// checkSections has its own words for the key that an MCP client's file has.
func checkSections(root *document.Node) {
	known := fileKeys
	if pasted := root.Get("mcpServers"); pasted != nil {
		pasted.Key().Errorf(`MCP servers go under "upstreams"; rename this key`)
		known = append(slices.Clip(known), "mcpServers")
	}
	root.Keys(known...)
}

func readAddress(c *Config, root *document.Node) {
	listen := root.Get("listen")
	if text, ok := filled(listen, nil); ok {
		c.Listen = text
	}
	host, portText, err := net.SplitHostPort(c.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || strings.ContainsAny(host, "/@ ") {
		listen.Errorf(`"listen" must be a host and a port up to 65535, such as %s, or 0.0.0.0:7400 for every interface`, DefaultListen)
	}
	if port != 0 {
		c.URL = c.LocalURL()
	}

	n := root.Get("url")
	if text, ok := filled(n, nil); ok {
		if u := httpURL(n, text); u != nil && (u.User != nil || strings.ContainsAny(text, "?#")) {
			n.Errorf(`"url" is where links to the Runtime start; remove its user, query or fragment`)
		}
		c.URL = strings.TrimRight(text, "/")
	}
}

// httpURL parses text, and never quotes it, since it may hold a credential.
func httpURL(n *document.Node, text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		n.Errorf("%q must be a whole address that starts with http:// or https://", n.Key().Text())
		return nil
	}
	return u
}

// path reads an optional path, and makes it absolute.
func (f folder) path(n *document.Node, fallback string) string {
	text, ok := filled(n, nil)
	if !ok {
		return f.absolute(n, fallback)
	}
	if strings.Contains(text, "://") {
		n.Errorf("%q must be a path on this machine, not a URL", n.Key().Text())
	}
	return f.absolute(n, text)
}

func (f folder) absolute(n *document.Node, path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			n.Errorf("~ has no meaning here (%v); write the whole path", err)
		}
		path = home + path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(string(f), path)
}

// within reports whether path is dir or lies inside it, once links are followed.
func within(path, dir string) bool {
	relative, err := filepath.Rel(followLinks(dir), followLinks(path))
	return err == nil && filepath.IsLocal(relative)
}

// followLinks resolves as much of path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}
