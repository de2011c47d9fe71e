package config

import "github.com/runtime-os/runtimeos/internal/document"

func (f folder) readStore(c *Config, root *document.Node) {
	store, keys := root.Get("store"), root.Get("keys")
	c.Store = f.path(store, DefaultStore)
	c.Keys = f.path(keys, DefaultKeys)
	if store.Failed() || keys.Failed() || !within(c.Keys, c.Store) {
		return
	}
	if keys == nil {
		keys = store
	}
	keys.Errorf("the keys folder, %s, is inside the store, so restoring the store would roll back the last checkpoint unnoticed; make them separate folders", c.Keys)
}
