package browser_test

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"testing"

	terminal "github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/demo"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// story is what the demo has printed.
type story struct {
	t    *testing.T
	mu   sync.Mutex
	text strings.Builder
}

func (s *story) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *story) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *story) await(words string) {
	s.t.Helper()
	runtimetest.Eventually(s.t, fmt.Sprintf("the demo prints %q", words), func() bool { return strings.Contains(s.String(), words) })
}

// startDemo runs the demo for a user who types nothing, and returns its sign-in link.
func startDemo(t *testing.T) (*url.URL, *story) {
	t.Helper()
	told := &story{t: t}
	in, keyboard := io.Pipe()
	links, ended := make(chan string, 1), make(chan struct{})
	ctx, interrupt := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		if _, err := demo.Run(ctx, demo.Options{In: in, Out: terminal.New(told), Open: func(link string) { links <- link }}); err != nil {
			t.Errorf("the demo: %v", err)
		}
	}()
	t.Cleanup(func() {
		interrupt()
		<-ended
		_ = keyboard.Close()
		if t.Failed() {
			t.Logf("the end of the demo's story:\n%s", told.String()[max(0, len(told.String())-1000):])
		}
	})
	select {
	case text := <-links:
		link, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		return link, told
	case <-ended:
		t.Fatal("the demo ended without a link")
		return nil, nil
	}
}
