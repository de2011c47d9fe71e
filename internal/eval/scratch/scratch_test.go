package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// The config has no policy, so it can never be served, and nothing is dialled.
func TestAnUpstreamOnAnotherMachineNeedsLive(t *testing.T) {
	for _, c := range []struct {
		upstream      string
		live, refused bool
	}{
		{"{url: 'https://shop.invalid/mcp'}", false, true},
		{"{url: 'https://shop.invalid/mcp'}", true, false},
		{"{url: 'https://model.invalid/v1', type: openai}", false, false},
		{"{url: 'http://localhost:1/mcp'}", false, false},
	} {
		path := filepath.Join(t.TempDir(), "runtimeos.yaml")
		if err := os.WriteFile(path, []byte("policy: absent.yaml\nupstreams: {u: "+c.upstream+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Opener(path, c.live)(t.Context(), t.TempDir(), nil); err == nil || errors.Is(err, ErrRemote) != c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
