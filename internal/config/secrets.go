package config

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

// minSecret is the shortest value that is hidden. Hiding "true" or "1" would
// mangle ordinary results.
const minSecret = 6

var (
	credentialName = lazy.Regexp(`(?i)token|secret|passw|passphrase|credential|_pwd$|key$|key[_-]|(^|[_-])(auth|authorization|pass|pat|dsn|cookie)($|[_-])`)
	// plainHeader names what replies repeat as a matter of course. Hiding it would spoil them, and the facts in them.
	plainHeader = lazy.Regexp(`(?i)^(accept(-.+)?|content-.+|user-agent|host|origin|referer|prefer|cache-control|x-requested-with)$|` +
		`(^|-)(version|beta|region|locale|language|time-?zone|tenant|account|org|organi[sz]ation|project|workspace|env|environment)(-id|-name)?$`)
	urlPassword    = lazy.Regexp(`://[^/:@\s]*:([^/\s]+)@`)
	queryParameter = lazy.Regexp(`[?&]([\w.-]+)=([^&#\s]+)`)
	schemeAndToken = lazy.Regexp(`(?i)^(?:bearer|basic|token)\s+(\S+)$`)
	systemName     = lazy.Regexp(`(?i)^(HOME(DRIVE|PATH)?|USER(NAME|PROFILE)?|LOGNAME|(HOST|COMPUTER)NAME|SHELL|TERM|TZ|LANG(UAGE)?|LC_[A-Z]+|` +
		`(NODE_|PYTHON|GO|CLASS|LD_LIBRARY_)?PATH|PATHEXT|TMPDIR|TE?MP|(LOCAL)?APPDATA|XDG_[A-Z]+_(HOME|DIRS?))$`)
)

// SystemVariable reports whether a variable of the environment is one that describes the machine.
func SystemVariable(name string) bool { return systemName().MatchString(name) }

// HeaderSecrets returns what must be hidden of a header's value: all of it, the
// token after its scheme, and the password in a Basic one.
func HeaderSecrets(value string) []string {
	found := withBareToken(value)
	if len(found) > 1 && strings.EqualFold(value[:5], "basic") {
		pair, _ := base64.StdEncoding.DecodeString(found[1]) // What is not base64 has no password.
		user, password, _ := strings.Cut(string(pair), ":")
		found = append(found, cmp.Or(password, user)) // Some APIs take their key as the user.
	}
	return longestFirst(found)
}

// ordinary reports whether a variable only describes the machine. Hiding such a
// value would spoil the paths in results, which a model must be able to send back.
func ordinary(name, value string) bool {
	if systemName().MatchString(name) {
		return true
	}
	if credentialName().MatchString(name) || !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// secretsOf adds what is secret by its place to what came from the environment.
func secretsOf(u Upstream) []string {
	found := slices.Concat(u.Secrets, urlSecrets(u.URL))
	for _, arg := range u.Args {
		found = append(found, urlSecrets(arg)...)
	}
	for name, value := range u.Env {
		found = append(found, envSecrets(name, value)...)
	}
	for name, value := range u.Headers {
		if !plainHeader().MatchString(name) || credentialName().MatchString(name) {
			found = append(found, HeaderSecrets(value)...)
		}
	}
	return longestFirst(found)
}

func envSecrets(name, value string) []string {
	if credentialName().MatchString(name) {
		return append(urlSecrets(value), withBareToken(value)...)
	}
	return urlSecrets(value)
}

func withBareToken(value string) []string {
	if m := schemeAndToken().FindStringSubmatch(value); m != nil {
		return m
	}
	return []string{value}
}

// urlSecrets finds passwords, and parameters named like credentials, in any
// URL within text. Each comes as it is written and as a server reads it.
func urlSecrets(text string) []string {
	var found []string
	add := func(written string, decode func(string) (string, error)) {
		decoded, _ := decode(written) // It is empty on an error.
		found = append(found, written, decoded)
	}
	for _, m := range urlPassword().FindAllStringSubmatch(text, -1) {
		add(m[1], url.PathUnescape)
	}
	for _, m := range queryParameter().FindAllStringSubmatch(text, -1) {
		if credentialName().MatchString(m[1]) {
			add(m[2], url.QueryUnescape)
		}
	}
	return found
}

// longestFirst orders secrets so that hiding one never leaves part of another.
func longestFirst(found []string) []string {
	var secrets []string
	for _, s := range found {
		if s = strings.TrimSpace(s); utf8.RuneCountInString(s) >= minSecret {
			secrets = append(secrets, s)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

// writtenSecrets finds the credentials written out anywhere under n, whether or
// not what holds them is valid.
func writtenSecrets(n *document.Node, secret bool) []string {
	var found []string
	switch n.Kind() {
	case document.Scalar:
		found = urlSecrets(n.Text())
		if secret {
			found = append(found, withBareToken(n.Text())...)
		}
	case document.List:
		for _, item := range n.Items() {
			found = append(found, writtenSecrets(item, secret)...)
		}
	case document.Map:
		for _, e := range n.Entries() {
			named := e.Value.Kind() == document.Scalar && credentialName().MatchString(e.Name)
			found = append(found, writtenSecrets(e.Value, secret || named || e.Name == "headers")...)
		}
	}
	return slices.DeleteFunc(found, func(s string) bool { return strings.Contains(s, "${") })
}

// mask keeps the credentials written in a file out of the errors about it,
// which end up in logs. Carets stay in place.
func mask(problems document.Problems, root *document.Node) document.Problems {
	var pairs []string
	for _, secret := range longestFirst(writtenSecrets(root, false)) {
		pairs = append(pairs, secret, strings.Repeat("*", utf8.RuneCountInString(secret)))
	}
	stars := strings.NewReplacer(pairs...)
	for i, p := range problems {
		problems[i].Source, problems[i].Message = stars.Replace(p.Source), stars.Replace(p.Message)
	}
	return problems
}

// SecretPaths returns the files and folders that no agent may see.
func (c *Config) SecretPaths() []string {
	paths := []string{c.Path, c.Keys}
	if !c.Postgres() {
		paths = append(paths, c.Store)
	}
	if c.TLS != nil {
		paths = append(paths, c.TLS.Key)
	}
	for _, u := range c.Upstreams {
		if key := u.Credentials.TLS.Key; key != "" {
			paths = append(paths, key)
		}
	}
	return paths
}
