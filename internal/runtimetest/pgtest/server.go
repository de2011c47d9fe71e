package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// programs returns the folder of PostgreSQL's programs.
func programs(t testing.TB) string {
	t.Helper()
	bin, err := findPrograms()
	if err != nil {
		needs.Missing(t, err.Error())
	}
	return bin
}

func findPrograms() (string, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is valid.
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			found = append(found, path)
		}
	}
	if len(found) == 0 || runtime.GOOS == "windows" {
		return "", errors.New("PostgreSQL is not installed; run .ci/install postgres")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// server is one PostgreSQL server, which may be stopped and started on its port.
type server struct {
	bin, dir, address string
	// keeper stops the server and removes dir once leash is closed, as it is when this process dies.
	keeper *exec.Cmd
	leash  *os.File
}

const keep = `trap '' INT TERM HUP; read -r _; "$1/pg_ctl" stop -s -m immediate -D "$2/data"; rm -rf "$2"`

func newServer(bin string) (s *server, err error) {
	s = &server{bin: bin}
	if s.address, err = child.FreeAddress(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, err
	}
	s.keeper = exec.Command("sh", "-c", keep, "sh", bin, s.dir)
	if err := unprivileged(s.keeper, s.dir); err != nil {
		return nil, err
	}
	held, leash, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.keeper.Stdin, s.leash = held, leash
	return s, errors.Join(s.keeper.Start(), held.Close())
}

func (s *server) remove() error { return errors.Join(s.leash.Close(), s.keeper.Wait()) }

func (s *server) data() string { return filepath.Join(s.dir, "data") }

func (s *server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.bin, program), append(args, "-D", s.data())...)
	if err := unprivileged(cmd, s.dir); err != nil {
		return err
	}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "PGPASSWORD=" + Password}
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log")) // There may be none yet.
		return fmt.Errorf("%s %s: %w\n%s\n%s", program, args[0], err, out, log[max(0, len(log)-2000):])
	}
	return nil
}

// create makes a primary with more settings, and starts it.
func (s *server) create(settings ...string) error {
	password := filepath.Join(s.dir, "password")
	if err := os.WriteFile(password, []byte(Password), 0o644); err != nil {
		return err
	}
	// The password is public, so the cheapest exchange will do.
	if err := s.run("initdb", "--no-sync", "-U", "postgres", "--pwfile", password, "-A", "md5", "-E", "UTF8", "--locale", "C", "--wal-segsize", "1"); err != nil {
		return err
	}
	conf := filepath.Join(s.data(), "postgresql.conf")
	settings = append(settings, "listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", "max_connections = 300", "shared_buffers = 32MB",
		"dynamic_shared_memory_type = mmap", "password_encryption = md5", "max_wal_size = 256MB", "wal_keep_size = 256MB", "wal_retrieve_retry_interval = 50ms", "")
	if err := os.WriteFile(conf, []byte(strings.Join(settings, "\n")), 0o600); err != nil {
		return err
	}
	if err := s.start(); err != nil {
		return err
	}
	return s.exec("CREATE ROLE " + owner + " LOGIN PASSWORD '" + Password + "'")
}

// follow makes the server a new standby of a primary, and starts it.
func (s *server) follow(primary *server) error {
	host, port, _ := net.SplitHostPort(primary.address) // It came from a listener.
	if err := os.RemoveAll(s.data()); err != nil {
		return err
	}
	if err := s.run("pg_basebackup", "--write-recovery-conf", "--no-sync", "--no-manifest", "-c", "fast", "-X", "fetch", "-h", host, "-p", port, "-U", "postgres"); err != nil {
		return err
	}
	return s.start()
}

func (s *server) start() error {
	_, port, _ := net.SplitHostPort(s.address) // It came from a listener.
	return s.run("pg_ctl", "start", "-t", "120", "-l", filepath.Join(s.dir, "log"), "-o", "-p "+port)
}

// crash ends the server with no checkpoint, and no wait for a client or a standby.
func (s *server) crash() error { return s.run("pg_ctl", "stop", "-m", "immediate") }

// url is the superuser's, whose commits wait for no standby.
func (s *server) url() string {
	return "postgres://postgres:" + Password + "@" + s.address + "/postgres?sslmode=disable&synchronous_commit=local"
}

func (s *server) exec(statement string) error {
	return session(s.url(), func(ctx context.Context, c *pgx.Conn) error {
		_, err := c.Exec(ctx, statement)
		return err
	})
}

// await polls a query until it yields true.
func (s *server) await(query string) error {
	return session(s.url(), func(ctx context.Context, c *pgx.Conn) error {
		for done := false; ; time.Sleep(10 * time.Millisecond) {
			if err := c.QueryRow(ctx, query).Scan(&done); err != nil {
				return fmt.Errorf("waiting for %s: %w", query, err)
			}
			if done {
				return nil
			}
		}
	})
}
