package eval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/procgroup"
)

// grace is how long a service has to end before it is killed.
const grace = 10 * time.Second

// Service is a program that stands behind a temporary Runtime, such as a test system.
type Service struct {
	command command
	// port names the variable that holds the port on which it must listen.
	port    string
	timeout time.Duration
}

func readService(n *document.Node, dir string) Service {
	n.Keys("command", "port", "timeout")
	s := Service{command: readCommand(n.Require("command"), dir), port: variable(n.Require("port")), timeout: defaultTimeout}
	if v := n.Get("timeout"); v != nil {
		s.timeout = v.Duration()
	}
	return s
}

// process is a Service that was started.
type process struct {
	Service
	cmd    *exec.Cmd
	output *tail
	ended  chan struct{}
	cancel context.CancelFunc
}

// start runs the service with ${NAME} in its words replaced from vars.
func (s Service) start(ctx context.Context, env []string, vars map[string]string) (*process, error) {
	c := command{slices.Clone(s.command.words), s.command.dir}
	for name, value := range vars {
		for i, word := range c.words {
			c.words[i] = strings.ReplaceAll(word, "${"+name+"}", value)
		}
	}
	p := &process{Service: s, output: &tail{most: maxDetail}, ended: make(chan struct{})}
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	cmd := c.prepare(ctx, env)
	cmd.Stdout, cmd.Stderr = p.output, p.output
	if err := cmd.Start(); err != nil {
		p.cancel()
		return nil, fmt.Errorf("cannot start the service `%s`: %w", s.command, err)
	}
	p.cmd = cmd
	go func() {
		defer close(p.ended)
		_ = cmd.Wait()   // However it ended, lost says so.
		_ = cmd.Cancel() // It may have left children.
	}()
	return p, nil
}

func (p *process) awaitListening(ctx context.Context, port string) error {
	late := time.After(p.timeout)
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port)); err == nil {
			return conn.Close()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.ended:
			return p.lost()
		case <-late:
			return fmt.Errorf("the service `%s` did not listen on 127.0.0.1:${%s} within %s%s",
				p.command, p.port, document.FormatDuration(p.timeout), exit{stdout: p.output.String()}.said())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// lost returns an error if the service has ended.
func (p *process) lost() error {
	select {
	case <-p.ended:
		return fmt.Errorf("the service `%s` ended%s", p.command, exit{stdout: p.output.String()}.said())
	default:
		return nil
	}
}

func (p *process) stop() error {
	if p.lost() == nil && procgroup.AskToEnd(p.cmd) == nil {
		select {
		case <-p.ended:
		case <-time.After(grace):
		}
	}
	p.cancel()
	<-p.ended
	return nil
}

// promised holds the ports of services that may not be listening yet.
var promised sync.Map

// freePort looks below the ports that systems hand to outgoing connections, one of
// which could otherwise take it while its service is starting.
func freePort(ctx context.Context) (port string, release func() error, err error) {
	const first, count, attempts = 20_000, 12_000, 100
	for range attempts {
		port := strconv.Itoa(first + rand.IntN(count)) //nolint:gosec // It is no secret.
		var l net.Listener
		if l, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", port)); err != nil {
			continue
		}
		if err := l.Close(); err != nil {
			return "", nil, err
		}
		if _, taken := promised.LoadOrStore(port, nil); !taken {
			return port, func() error { promised.Delete(port); return nil }, nil
		}
	}
	return "", nil, errors.Join(errors.New("found no free port for a service"), err)
}
