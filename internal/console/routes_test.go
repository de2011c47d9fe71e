package console

// Patterns returns the pattern of every route, for the test that tries them all.
func Patterns() (patterns []string) {
	for _, r := range new(Console).routes() {
		patterns = append(patterns, r.pattern)
	}
	return patterns
}
