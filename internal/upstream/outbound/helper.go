package outbound

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/procgroup"
)

const maxPrinted = 64 << 10

var (
	// framing headers say where a request goes and where it ends, which is not a helper's to say.
	framing = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Accept-Encoding"}
	// startup variables are what programs on Windows cannot run without.
	startup = []string{"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PROGRAMFILES"}
)

// helper runs a program for each principal's headers. Nothing that the program
// prints, on either stream, ever goes into an error or a log.
type helper struct {
	config.Helper
	upstream string
	scrubber *Scrubber
	leases   leases
}

func (h *helper) credential(ctx context.Context, o Options, rejected http.Header) (http.Header, error) {
	get := func(use, principal string) (http.Header, error) {
		return h.leases.get(ctx, use+" "+principal, rejected, func(ctx context.Context) (lease, error) { return h.run(ctx, use, principal) })
	}
	if !o.Own {
		return get("call", o.Principal)
	}
	headers, err := get("runtime", "")
	if errors.Is(err, ErrNoCredential) && o.Principal != "" {
		return get("runtime", o.Principal)
	}
	return headers, err
}

func (h *helper) run(ctx context.Context, use, principal string) (lease, error) {
	timeout := cmp.Or(h.Timeout, config.DefaultHelperTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out := &printed{full: cancel}
	cmd := exec.CommandContext(ctx, h.Command, h.Args...)
	cmd.Dir, cmd.Stdout, cmd.WaitDelay = h.Dir, out, time.Second
	// The principal is no argument, where a name that starts with a dash would be an option.
	cmd.Env = append(h.environment(), "RUNTIMEOS_UPSTREAM="+h.upstream, "RUNTIMEOS_PRINCIPAL="+principal, "RUNTIMEOS_FOR="+use)
	procgroup.EndWithChildren(cmd)
	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case len(out.data) > maxPrinted:
		return lease{}, errors.New("its credential helper printed more than 64 KB")
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // It may leave an agent of its own running.
	case ctx.Err() != nil:
		return lease{}, fmt.Errorf("its credential helper did not finish within %s", document.FormatDuration(timeout))
	case exited:
		return lease{}, NoCredential("the credential helper of %s gave nothing for %s (%s). Tell the user to ask an admin for access",
			h.upstream, cmp.Or(principal, "a call with no principal"), exit.ProcessState)
	default:
		return lease{}, fmt.Errorf("its credential helper could not be started: %w", err)
	}
	headers, expires, err := parsePrinted(out.data)
	if err != nil {
		return lease{}, fmt.Errorf("its credential helper %w", err)
	}
	for name := range headers {
		if value := headers.Get(name); value != principal {
			h.scrubber.Add(expires, config.HeaderSecrets(value)...)
		}
	}
	return newLease(headers, time.Until(expires)), nil
}

func (h *helper) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !config.SystemVariable(name) && !slices.Contains(startup, strings.ToUpper(name))
	})
	for name, value := range h.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// printed keeps a program's output, and ends a program that prints too much.
type printed struct {
	data []byte
	full func()
}

func (p *printed) Write(b []byte) (int, error) {
	if len(p.data) <= maxPrinted {
		p.data = append(p.data, b...)
	}
	if len(p.data) > maxPrinted {
		p.full()
	}
	return len(b), nil
}

// parsePrinted reads {headers, expires}. What has no expiry serves only the calls that now wait.
func parsePrinted(data []byte) (http.Header, time.Time, error) {
	var out struct {
		Headers map[string]string `json:"headers"`
		Expires json.RawMessage   `json:"expires"`
	}
	now := time.Now()
	text, err := document.Text(data)
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return nil, now, errors.New(`printed nothing; it must print {"headers": {...}, "expires": ...}`)
	case err != nil || !json.Valid([]byte(text)):
		return nil, now, fmt.Errorf("printed %d bytes that are not one JSON value; send its messages to standard error", len(data))
	case json.Unmarshal([]byte(text), &out) != nil || len(out.Headers) == 0:
		return nil, now, errors.New(`printed no "headers" object whose values are strings`)
	}
	headers := http.Header{}
	for name, value := range out.Headers {
		name, value = http.CanonicalHeaderKey(name), strings.TrimSpace(value)
		switch {
		case !httpguts.ValidHeaderFieldName(name) || headers[name] != nil:
			return nil, now, errors.New("printed a header whose name is invalid or repeated")
		case slices.Contains(framing, name):
			return nil, now, fmt.Errorf("printed the header %s, which it may not set", name)
		case value == "" || !httpguts.ValidHeaderFieldValue(value):
			return nil, now, errors.New("printed a header whose value is empty, or holds a line break or a control character")
		}
		headers.Set(name, value)
	}
	if out.Expires == nil || string(out.Expires) == "null" {
		return headers, now, nil
	}
	expires, ok := parseExpiry(strings.Trim(string(out.Expires), `"`))
	if !ok {
		return nil, now, errors.New(`printed an "expires" that is neither an RFC 3339 time nor Unix seconds`)
	}
	if !expires.After(now) {
		return nil, now, errors.New(`printed an "expires" that has passed; it is a time, not a duration`)
	}
	return headers, expires, nil
}

// parseExpiry also takes a space for the T, and an offset as date +%z prints it.
func parseExpiry(text string) (time.Time, bool) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		// Milliseconds would pass for a time tens of thousands of years away.
		return time.Unix(int64(seconds), 0), seconds >= 0 && seconds < 1e11
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
