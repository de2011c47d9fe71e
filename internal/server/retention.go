package server

import "context"

func init() { parts = append(parts, (*Server).addRetention) }

func (s *Server) addRetention() error {
	s.workers = append(s.workers, func(ctx context.Context) { s.runtime.Lead(ctx, "retention", s.runtime.KeepRetention) })
	return nil
}
