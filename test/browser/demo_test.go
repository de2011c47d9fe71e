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

	keyboard io.WriteCloser
	ended    <-chan struct{}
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

// startDemo runs the demo as on a terminal, and returns its sign-in link.
func startDemo(t *testing.T) (*url.URL, *story) {
	t.Helper()
	browser(t)
	in, keyboard := io.Pipe()
	links, ended := make(chan string, 1), make(chan struct{})
	told := &story{t: t, keyboard: keyboard, ended: ended}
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

func TestDemoFollowsItsUser(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(*tab, *story)
		want []string
	}{
		"yes at the prompt": {
			func(b *tab, s *story) {
				_, _ = io.WriteString(s.keyboard, "y\n")
				b.sees("It ran, and succeeded.")
			},
			[]string{"640 USD on order A2", "The console is still open"},
		},
		"an edit in the console": {
			func(b *tab, _ *story) {
				b.click("Edit the call")
				b.fill(`.ballot input[inputmode=decimal]`, "600")
				b.submit("Approve with changes")
			},
			[]string{"You answered in the console.", "Refunds    2: 19.99 USD on order A1, and 600 USD on order A2", "The copy does not verify"},
		},
		"a halt in the console": {
			func(b *tab, s *story) {
				b.open("/agents")
				b.click("Halt support…")
				b.fill(`[name=reason]`, "To see what happens.")
				b.submit("Halt support")
				go func() { _, _ = io.WriteString(s.keyboard, "n\n") }()
			},
			[]string{"The story ends early", "The console is still open"},
		},
		"the end of input": {
			func(b *tab, s *story) {
				b.open("/policy") // It has no stream of news for the demo's end to cut.
				_ = s.keyboard.Close()
				s.await("in front of your own agent")
				<-s.ended
			},
			[]string{"No answer is not a yes", "Refunds    1: 19.99 USD on order A1\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			link, told := startDemo(t)
			b := newTab(t, link.Scheme+"://"+link.Host)
			b.open(link.RequestURI())
			told.await("Approve this refund?")
			b.submit("Sign in")
			b.submit("Refund order A2")
			c.do(b, told)
			for _, words := range c.want {
				told.await(words)
			}
		})
	}
}
