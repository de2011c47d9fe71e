package policy

// Lacks returns the start of a path of arguments that the schema rules out, and the
// names that it has at that step. The path is nil if the schema may have it all.
func (s *Schema) Lacks(path []string) (missing, known []string) {
	if g := s.lacks(path); g != nil {
		return g.path, g.known
	}
	return nil, nil
}
