package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

const maxStreamBackoff = 15 * time.Second

// streamer copies the ledger to standard output, a page at a time.
type streamer struct {
	*app
	cursorFile, cursor string
	follow             bool
}

func streamCommand(a *app) *cobra.Command {
	s := &streamer{app: a}
	var from uint64
	cmd := &cobra.Command{
		Use:   "stream",
		Short: "Print records as JSON Lines, for a SIEM",
		Long: `Stream prints each record as an export has it, with what the policy redacts left
out. With --cursor-file it goes on from where it last stopped. The file moves on
only after the lines are written, so a record may come twice but is never missed.

If the ledger has been restored from a backup since, it says so and exits 1.
Choose where to go on with --from.`,
		Example: `  runtimeos ledger stream --cursor-file siem.cursor --follow >> ledger.jsonl
  runtimeos ledger stream --from 4000`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := refuseEmpty(cmd, "cursor-file"); err != nil {
				return err
			}
			if cmd.Flags().Changed("from") {
				s.cursor = strconv.FormatUint(from, 10)
			} else if s.cursor, err = readCursor(s.cursorFile); err != nil {
				return err
			}
			return s.run(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&s.cursorFile, "cursor-file", "", "go on from the cursor in `FILE`, and keep it up to date")
	cmd.Flags().Uint64Var(&from, "from", 0, "start at the record with this `INDEX`, whatever the cursor says")
	cmd.Flags().BoolVarP(&s.follow, "follow", "f", false, "wait for more records, and outlast a server that is down")
	return cmd
}

func readCursor(path string) (string, error) {
	data, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	text, err := document.Text(data)
	if _, ok := ledger.ParseCursor(strings.TrimSpace(text)); err != nil || !ok {
		return "", badInputf("%s does not hold a cursor; name another file, or say where to start with --from", path)
	}
	return strings.TrimSpace(text), nil
}

func (s *streamer) run(ctx context.Context) error {
	c, err := s.client()
	if err != nil {
		return err
	}
	for backoff := time.Duration(0); ; {
		page, err := s.fetch(ctx, c)
		refusal, refused := errors.AsType[*remote.Problem](err)
		switch {
		case ctx.Err() != nil && s.follow:
			return nil // That is how following ends.
		case err == nil && len(page) > 0:
			if err := s.deliver(page); err != nil {
				return err
			}
			backoff = 0
			continue
		case !s.follow, refused && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests:
			return err
		case err == nil:
			backoff = 0 // The wait ran out, or a server that is draining cut it short.
		case backoff == 0:
			s.log.Text(0, screen.Dim, "Trying again: "+err.Error())
		}
		backoff = min(max(2*backoff, 250*time.Millisecond), maxStreamBackoff)
		sleep.For(ctx, backoff)
		if err == nil {
			backoff = 0
		}
	}
}

// fetch reads a page whole, so that a broken connection never prints half a line.
func (s *streamer) fetch(ctx context.Context, c *remote.Client) ([]byte, error) {
	query := url.Values{"cursor": {s.cursor}, "limit": {"1000"}}
	if s.follow {
		query.Set("wait", "30s")
	}
	body, err := c.Open(ctx, "/v1/ledger/records?"+query.Encode())
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func (s *streamer) deliver(page []byte) error {
	var last struct{ Cursor string }
	if json.Unmarshal(page[bytes.LastIndexByte(page[:len(page)-1], '\n')+1:], &last) != nil || last.Cursor == "" {
		return errors.New("the server did not answer as a Runtime does; check the address")
	}
	if s.out.Terminal() {
		var safe []byte
		for line := range bytes.Lines(page) {
			safe = append(append(safe, screen.SafeJSON(bytes.TrimSpace(line))...), '\n')
		}
		page = safe
	}
	if _, err := s.out.Write(page); err != nil {
		return fmt.Errorf("writing the records: %w", err)
	}
	if s.cursor = last.Cursor; s.cursorFile == "" {
		return nil
	}
	// Lines that go to a file are on disk before the cursor passes them.
	if f := s.out.File(); f != nil {
		if err := f.Sync(); err != nil {
			return fmt.Errorf("writing the records: %w", err)
		}
	}
	return writeData(s.cursorFile, []byte(s.cursor+"\n"))
}
