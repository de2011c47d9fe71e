package server

import "context"

func (s *Server) addRetention() error {
	s.workers = append(s.workers, func(ctx context.Context) { s.runtime.Lead(ctx, "retention", s.runtime.KeepRetention) })
	return nil
}
