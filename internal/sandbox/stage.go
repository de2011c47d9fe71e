//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The descriptors that bubblewrap is started with, after the standard three.
const (
	fdControl = 3 + iota
	fdFilter
	fdHosts
	fdStderr
)

// order is what the keeper tells the stage. It goes over a socket, so that no secret is in
// an argument list, and no variable such as LD_PRELOAD acts before the sandbox is closed.
type order struct {
	Command, Env []string
	Dir          string
	Memory       uint64
	Port         int // zero for no listener
}

// watched are the folders that the stage hands out, in this order, before any listener.
var watched = []string{"/proc", "/tmp", "/dev/shm"}

func init() {
	if os.Args[0] != stageExe {
		return
	}
	code, err := stage()
	fmt.Fprintln(os.Stderr, "sandbox:", err)
	os.Exit(code)
}

// stage is the first program in the sandbox. It hands the keeper a listener on the sandbox's
// loopback, and then becomes the command, so nothing of ours stays inside. It returns only on failure.
func stage() (int, error) {
	control := os.NewFile(fdControl, "control")
	var o order
	if err := gob.NewDecoder(control).Decode(&o); err != nil {
		return ExitRefused, fmt.Errorf("reading the order: %w", err)
	}
	if err := o.handOut(); err != nil {
		return ExitRefused, err
	}
	if _, err := control.Read(make([]byte, 1)); err != nil {
		return ExitRefused, fmt.Errorf("waiting for the keeper: %w", err)
	}
	if err := errors.Join(unix.Dup3(fdStderr, 2, 0), closeOnExec(), os.Chdir(o.Dir)); err != nil {
		return ExitRefused, err
	}
	for _, entry := range o.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			_ = os.Setenv("PATH", path) // It is a valid name.
		}
	}
	program, err := exec.LookPath(o.Command[0])
	if err == nil {
		if err := errors.Join(limit(unix.RLIMIT_CORE, 0), limit(unix.RLIMIT_DATA, o.Memory)); err != nil {
			return ExitRefused, fmt.Errorf("capping memory: %w", err)
		}
		err = syscall.Exec(program, o.Command, o.Env)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound, notFound(o.Command)
	}
	return exitNotRun, fmt.Errorf("%q cannot be run: %w", o.Command[0], err)
}

// notFound says why a command is not in the sandbox.
func notFound(command []string) error {
	name, end := command[0], command[0]
	if first, _, spaced := strings.Cut(name, " "); spaced && len(command) == 1 {
		if _, err := exec.LookPath(first); err == nil {
			return fmt.Errorf("%q is taken as one program's name; leave out the quotes, or put sh -c before it", name)
		}
	}
	for range 40 { // As many links as Linux follows.
		target, err := os.Readlink(end)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(end), target)
		}
		end = target
	}
	if _, err := os.Lstat(end); err != nil && end != name {
		installed := filepath.Dir(end)
		if filepath.Base(installed) == "bin" { // A program's libraries lie beside that.
			installed = filepath.Dir(installed)
		}
		return fmt.Errorf("%q is a link to %s, which is not in the sandbox; show %s with --read, or with sandbox.read for an upstream", name, end, installed)
	}
	return fmt.Errorf("%q, or its interpreter, is not in the sandbox; if it is installed outside /usr, show its folder with --read, or with sandbox.read for an upstream", name)
}

func (o order) handOut() error {
	// With a group of its own, the command and its children get Ctrl-C together.
	if group, _ := unix.Getpgid(0); group != os.Getpid() {
		if err := unix.Setpgid(0, 0); err != nil {
			return fmt.Errorf("making a process group: %w", err)
		}
	}
	var fds []int
	for _, dir := range watched {
		fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return fmt.Errorf("opening %s: %w", dir, err)
		}
		fds = append(fds, fd)
	}
	if o.Port != 0 {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err == nil {
			err = errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: o.Port}), unix.Listen(fd, unix.SOMAXCONN))
		}
		if err != nil {
			return fmt.Errorf("listening on the sandbox's loopback: %w", err)
		}
		fds = append(fds, fd)
	}
	return unix.Sendmsg(fdControl, []byte{0}, unix.UnixRights(fds...), nil, 0)
}

// closeOnExec keeps every other descriptor from the command, with any that the caller's shell left open.
func closeOnExec() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		var fd int
		if _, err := fmt.Sscan(e.Name(), &fd); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// limit lowers a limit for good.
func limit(resource int, to uint64) error {
	var now unix.Rlimit
	if err := unix.Getrlimit(resource, &now); err != nil {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(to, now.Cur), Max: min(to, now.Max)})
}
