package screen

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Answer is a reply to a question.
type Answer int

// The answers. Input that ends before a yes or a no is Unanswered.
const (
	Unanswered Answer = iota
	Yes
	No
)

// Ask puts a yes-or-no question until in answers it or ends. The only error is ctx's.
func (s *Screen) Ask(ctx context.Context, in io.Reader, question string) (Answer, error) {
	f, isFile := in.(*os.File)
	echoed := isFile && term.IsTerminal(int(f.Fd()))
	lines := bufio.NewScanner(in)
	for {
		fmt.Fprintf(s, "%s [y/n] ", s.Paint(Bold, question))
		more := make(chan bool, 1)
		go func() { more <- lines.Scan() }() // A read cannot be interrupted, so it is left behind.
		select {
		case <-ctx.Done():
			s.Blank()
			return Unanswered, ctx.Err()
		case ok := <-more:
			if !ok {
				s.Blank()
				return Unanswered, nil
			}
		}
		reply := strings.TrimSpace(lines.Text())
		if echoed {
			lineEnded()
		} else {
			s.Line("%s", Safe(reply))
		}
		switch strings.ToLower(reply) {
		case "y", "yes":
			return Yes, nil
		case "n", "no":
			return No, nil
		}
	}
}
