package server

import (
	"context"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/store"
)

// openKeys makes new keys only for a store with no records, since they would fit no other.
func (s *Server) openKeys(ctx context.Context) (*keys.Keys, error) {
	err := s.store.View(ctx, time.Time{}, func(tx *store.Tx) error {
		if tx.Size() > 0 && !keys.Exist(s.config.Keys) {
			return fmt.Errorf("the store has records, and the keys folder %s has no keys; restore it from a backup or a replica, or point keys at it in the config", s.config.Keys)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return keys.Open(s.config.Keys)
}
