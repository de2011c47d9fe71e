package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// patience bounds every wait. It is long, since it only ever ends a failing run.
const patience = 10 * time.Minute

// server is a child process that listens on loopback.
type server struct {
	cmd    *exec.Cmd
	pid    string
	log    string        // the file that takes its output
	took   time.Duration // from its start until it was ready
	exited chan struct{}
}

// start runs cmd until the measure ends, and returns once a GET of ready answers 200.
func (b *bench) start(cmd *exec.Cmd, ready string) (*server, error) {
	log, err := os.CreateTemp(b.scratch, "log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own copy.
	cmd.Stdout, cmd.Stderr = log, log
	endWithParent(cmd)
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &server{cmd: cmd, pid: strconv.Itoa(cmd.Process.Pid), log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has it.
		close(s.exited)
	}()
	b.cleanup = append(b.cleanup, s.stop)
	for !answers(ready) {
		if time.Since(began) > patience {
			return nil, s.failure("was never ready")
		}
		select {
		case <-s.exited:
			return nil, s.failure("ended before it was ready")
		case <-time.After(max(time.Millisecond, time.Since(began)/100)):
		}
	}
	s.took = time.Since(began)
	return s, nil
}

func answers(url string) bool {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(url)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func (s *server) failure(what string) error {
	log, _ := os.ReadFile(s.log) // It only adds to the message.
	return fmt.Errorf("%s %s; its log ends:\n%s", filepath.Base(s.cmd.Path), what, log[max(0, len(log)-2000):])
}

// kill ends the server as kill -9 does.
func (s *server) kill() {
	_ = s.cmd.Process.Kill() // It may have ended.
	<-s.exited
}

// stop asks the server to end, and kills it if it does not.
func (s *server) stop() {
	if s.cmd.Process.Signal(syscall.SIGTERM) == nil {
		select {
		case <-s.exited:
		case <-time.After(time.Minute):
		}
	}
	s.kill()
}

// settle waits until the server has done the work that follows its start, and returns how long that took.
func (s *server) settle() (time.Duration, error) {
	const look = time.Second
	for began := time.Now(); time.Since(began) < 3*patience; {
		before := processorTime(s.pid)
		if time.Sleep(look); processorTime(s.pid)-before <= 2*tick {
			return time.Since(began) - look, nil
		}
	}
	return 0, s.failure("never came to rest")
}

// finished is a command that has run to its end.
type finished struct {
	out  []byte
	took time.Duration
	peak float64 // resident MB
}

// finish runs cmd. It watches the peak itself, since the one that the kernel
// reports at the end starts from this process's own.
func finish(cmd *exec.Cmd) (f finished, err error) {
	var out, log bytes.Buffer
	if cmd.Stderr = &log; cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	endWithParent(cmd)
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return f, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if f.out, f.took = out.Bytes(), time.Since(began); err != nil {
				return f, errors.Join(fmt.Errorf("%s: %w", cmd, err), errors.New(log.String()+out.String()))
			}
			return f, nil
		case <-time.After(20 * time.Millisecond):
			_, peak := resident(strconv.Itoa(cmd.Process.Pid))
			f.peak = max(f.peak, peak)
		}
	}
}
