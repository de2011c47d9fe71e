//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"
)

const (
	// grace is how long a command has to end, once its time is up.
	grace = 2 * time.Second
	// pace is how often memory and the guarded files are looked at.
	pace           = 25 * time.Millisecond
	maxConnections = 256
)

// Run runs a command on this process's standard streams, passes it the signals that
// arrive, and returns its exit code once nothing in the sandbox is left. An error says
// why the sandbox refused to start the command, or ended it. Once ctx has ended, no command starts.
func Run(ctx context.Context, o Options) (int, error) {
	p, err := newPlan(o)
	if err != nil {
		return ExitRefused, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	b, err := p.start()
	if err != nil {
		return ExitRefused, err
	}
	defer b.close()
	ended := make(chan struct{})
	go func() {
		_ = b.bwrap.Wait() // ProcessState has the code.
		close(ended)
	}()
	defer func() {
		b.end()
		<-ended
	}()

	if _, err := b.memory(p.Memory); err != nil {
		return ExitRefused, fmt.Errorf("nothing was run, since the cap on memory cannot hold: %w", err)
	}
	// If the host runs short, the sandbox goes first. Failing to say so weakens no cap.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", b.command.Pid), []byte("1000"), 0o600)
	if b.listener != nil {
		listener, err := net.FileListener(b.listener)
		if err != nil {
			return ExitRefused, fmt.Errorf("taking the sandbox's listener: %w", err)
		}
		server := &http.Server{Handler: o.Runtime, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0)}
		go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }()
		defer func() { _ = server.Close() }()
	}
	if modes, err := unix.IoctlGetTermios(0, unix.TCGETS); err == nil {
		defer restoreTerminal(modes)
	}

	// Ctrl-Z is caught and dropped, since a stopped keeper would hold no cap.
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH, unix.SIGTSTP, unix.SIGHUP, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2)
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return ExitRefused, errors.New("interrupted")
	}
	if _, err := b.control.Write([]byte{0}); err != nil {
		return ExitRefused, fmt.Errorf("starting the command: %w", err)
	}
	return p.keep(b, signals, ended)
}

// restoreTerminal undoes what a killed command left, such as no echo.
func restoreTerminal(modes *unix.Termios) {
	if group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP); err == nil && group == unix.Getpgrp() {
		_ = unix.IoctlSetTermios(0, unix.TCSETS, modes) // The terminal may have gone.
	}
}

func (p *plan) keep(b *box, signals <-chan os.Signal, ended <-chan struct{}) (int, error) {
	var timeUp, graceUp <-chan time.Time
	if p.Timeout > 0 {
		timeUp = time.After(p.Timeout)
	}
	late := fmt.Errorf("the command was ended, since it passed its cap on time, %s", p.Timeout)
	look := time.NewTicker(pace)
	defer look.Stop()
	for {
		select {
		case s := <-signals:
			b.signal(s.(syscall.Signal))
		case <-timeUp:
			b.signal(unix.SIGTERM)
			graceUp = time.After(grace)
		case <-graceUp:
			return ExitTimeout, late
		case <-look.C:
			if err := p.breach(b); err != nil {
				return ExitKilled, err
			}
		case <-ended:
			if graceUp != nil {
				return ExitTimeout, late
			}
			if code := b.bwrap.ProcessState.ExitCode(); code >= 0 {
				return code, nil
			}
			return ExitKilled, errors.New("bubblewrap was killed, and the command with it")
		}
	}
}

func (p *plan) breach(b *box) error {
	if path := p.layout.replaced(); path != "" {
		return fmt.Errorf("the command was killed, since %s was replaced, and so no longer guarded; keep it outside the folders that the sandbox is shown", path)
	}
	switch used, err := b.memory(p.Memory); {
	case err != nil:
		return fmt.Errorf("the command was killed, since its memory could not be measured: %w", err)
	case used > p.Memory:
		return fmt.Errorf("the command was killed, since it passed its cap on memory, %d MiB", p.Memory>>20)
	}
	return nil
}

// signal sends what a terminal would to the command's group, and the rest to the command.
func (b *box) signal(s syscall.Signal) {
	switch s {
	case unix.SIGTSTP:
	case unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH:
		if b.command.Signal(syscall.Signal(0)) == nil {
			_ = unix.Kill(-b.command.Pid, s) // It may just have ended.
		}
	default:
		_ = b.command.Signal(s) // The same.
	}
}
