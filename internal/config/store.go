package config

import (
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Postgres reports whether the store is a PostgreSQL database, and not a folder.
func (c *Config) Postgres() bool { return IsPostgres(c.Store) }

// StoreName returns the store as it may be shown. Store itself may hold a password.
func (c *Config) StoreName() string { return StoreName(c.Store) }

// IsPostgres reports whether a store's location is a PostgreSQL URL.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// StoreName returns a folder as it is, and of a PostgreSQL URL only the hosts and the database.
func StoreName(location string) string {
	if !IsPostgres(location) {
		return location
	}
	scheme, rest, _ := strings.Cut(location, "://")
	at := strings.LastIndex(rest, "@")
	if strings.Contains(rest[:at+1], "?") {
		return scheme + "://" // What follows the @ may be the end of a password among the parameters.
	}
	rest, _, _ = strings.Cut(rest[at+1:], "?")
	return scheme + "://" + rest
}

func (f folder) readStore(c *Config, root *document.Node) {
	store, keys := root.Get("store"), root.Get("keys")
	c.Keys = f.path(keys, DefaultKeys)
	text, ok := filled(store, nil)
	switch {
	case !ok:
		text = DefaultStore
	case IsPostgres(text):
		c.Store = text
		return
	case strings.Contains(text, "://"):
		store.Errorf(`"store" must be a folder, or a URL that starts with postgres://`)
	}
	if c.Store = f.absolute(store, text); store.Failed() || keys.Failed() || !within(c.Keys, c.Store) {
		return
	}
	if keys == nil {
		keys = store
	}
	keys.Errorf("the keys folder, %s, is inside the store, so restoring the store would roll back the last checkpoint unnoticed; make them separate folders", c.Keys)
}
