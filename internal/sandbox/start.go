//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// plan is a sandbox that has been checked, and not yet started.
type plan struct {
	Options
	bwrap, self string
	layout      *layout
}

// Check says why a sandbox could not be laid out now, and starts nothing.
func Check(o Options) error {
	_, err := newPlan(o)
	return err
}

func newPlan(o Options) (p *plan, err error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	p = &plan{Options: o}
	p.Memory = cmp.Or(o.Memory, DefaultMemory)
	if p.bwrap, err = exec.LookPath("bwrap"); err != nil {
		return nil, errors.New("bwrap is not on PATH; install bubblewrap 0.8 or later, as with `apt install bubblewrap` or `dnf install bubblewrap`")
	}
	if p.self, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("finding this program: %w", err)
	}
	// The host will run both programs again.
	p.Protect = append(slices.Clone(o.Protect), p.self, p.bwrap)
	p.layout, err = newLayout(p.Options)
	return p, err
}

func (p *plan) args() []string {
	return slices.Concat(
		[]string{
			"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
			"--disable-userns", "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--hostname", "sandbox",
			"--seccomp", strconv.Itoa(fdFilter), "--ro-bind-data", strconv.Itoa(fdHosts), "/etc/hosts",
		},
		p.layout.args(p.self, p.Memory),
		[]string{"--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--", stageExe},
	)
}

func (p *plan) order() order {
	o := order{Command: p.Command, Dir: cmp.Or(p.layout.resolve(p.Dir), p.layout.write, home), Memory: uint64(p.Memory)} //nolint:gosec // It is positive.
	path := []string{ownDir + "/bin"}
	for _, dir := range filepath.SplitList(os.Getenv("PATH") + ":/usr/local/bin:/usr/bin:/bin") {
		if dir = p.layout.resolve(dir); dir != "" && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	env := map[string]string{"PATH": strings.Join(path, ":"), "HOME": home, "PWD": o.Dir, "LANG": "C.UTF-8"}
	for _, name := range []string{"LANG", "TERM", "TZ"} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	maps.Copy(env, p.Env)
	if p.Runtime != nil {
		o.Port, env["RUNTIMEOS_URL"] = p.Port, fmt.Sprintf("http://127.0.0.1:%d", p.Port)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		o.Env = append(o.Env, name+"="+env[name])
	}
	return o
}

// box is a sandbox whose command is about to start, or has.
type box struct {
	bwrap    *exec.Cmd
	said     bytes.Buffer // by bubblewrap and the stage
	control  *os.File
	command  *os.Process
	first    *os.Process // process 1, whose end is the end of all
	proc     *os.File
	scratch  []*os.File
	listener *os.File // nil with no network
}

// start builds the sandbox, and leaves its command waiting for release. The calling
// thread must outlive the sandbox, since its end is what kills it.
func (p *plan) start() (*box, error) {
	program, err := filter()
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("making a socket: %w", err)
	}
	b := &box{bwrap: exec.Command(p.bwrap, p.args()...), control: os.NewFile(uintptr(pair[0]), "control")}
	theirs := os.NewFile(uintptr(pair[1]), "stage")
	rules, err1 := pipeOf(program)
	hosts, err2 := pipeOf([]byte("127.0.0.1 localhost sandbox\n::1 localhost\n"))
	b.bwrap.Env = []string{}
	b.bwrap.Stdin, b.bwrap.Stdout, b.bwrap.Stderr = os.Stdin, os.Stdout, &capped{&b.said}
	b.bwrap.ExtraFiles = []*os.File{theirs, rules, hosts, os.Stderr}
	// Away from the terminal, bubblewrap is not killed by a Ctrl-C that is meant for the command.
	b.bwrap.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err = errors.Join(err1, err2, unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)); err == nil {
		err = b.bwrap.Start()
	}
	closeAll(theirs, rules, hosts)
	if err != nil {
		b.close()
		return nil, fmt.Errorf("starting %s: %w", p.bwrap, err)
	}
	if err = gob.NewEncoder(b.control).Encode(p.order()); err == nil {
		err = b.receive(pair[0])
	}
	if err != nil {
		b.close()
		_ = b.bwrap.Process.Kill() // It has usually ended.
		_ = b.bwrap.Wait()         // Its words say more than its code.
		return nil, explain(cmp.Or(strings.TrimSpace(b.said.String()), err.Error()))
	}
	return b, nil
}

// receive takes what the stage hands out. The kernel adds its process id, as the host sees it.
func (b *box) receive(control int) error {
	extra := make([]byte, 256)
	_, n, _, _, err := unix.Recvmsg(control, make([]byte, 1), extra, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(extra[:n])
	if err != nil || len(messages) != 2 {
		return errors.New("it ended without a word")
	}
	sender, err1 := unix.ParseUnixCredentials(&messages[0])
	fds, err2 := unix.ParseUnixRights(&messages[1])
	if err := errors.Join(err1, err2); err != nil || len(fds) < len(watched) {
		return errors.New("it did not hand out its folders")
	}
	var files []*os.File
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "sandbox"))
	}
	if b.proc, b.scratch = files[0], files[1:len(watched)]; len(files) > len(watched) {
		b.listener = files[len(watched)]
	}
	// The stage is waiting, so neither id can have passed to another process.
	parent := int(fields(fmt.Sprintf("/proc/%d/status", sender.Pid))["PPid"])
	if parent <= 1 {
		return errors.New("its processes cannot be seen in /proc")
	}
	b.command, err1 = os.FindProcess(int(sender.Pid))
	b.first, err2 = os.FindProcess(parent)
	return errors.Join(err1, err2)
}

// end kills whatever is left, and returns when it has gone. The kernel lets process 1
// end only after all the others.
func (b *box) end() {
	_ = b.first.Kill()                            // It has usually ended.
	_ = b.first.WithHandle(func(handle uintptr) { // An old kernel has no handle, and kills all the same.
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, -1) //nolint:gosec // A descriptor fits.
		}
	})
}

func (b *box) close() { closeAll(append(b.scratch, b.control, b.proc, b.listener)...) }

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // None has anything to flush, and nil is harmless.
	}
}

// pipeOf returns a pipe that holds data, which must fit in its buffer.
func pipeOf(data []byte) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	return r, errors.Join(err, w.Close())
}

// capped keeps the start of what is written to it.
type capped struct{ to *bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	c.to.Write(p[:min(len(p), 4096-c.to.Len())])
	return len(p), nil
}

// explain adds the fix to what bubblewrap said.
func explain(said string) error {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(said, w) })
	}
	fix := ""
	switch {
	case has("Unknown option", "setuid"):
		fix = "\nInstall bubblewrap 0.8 or later, without the setuid bit."
	case has("namespace", "uid map", "RTM_NEWADDR"):
		fix = "\nIt needs unprivileged user namespaces. Set the sysctl user.max_user_namespaces above 0, and kernel.unprivileged_userns_clone to 1 where it exists." +
			"\nOn Ubuntu 24.04 or later, load AppArmor's bwrap-userns-restrict profile. In a container, its seccomp profile must allow them."
	case has("mount proc"):
		fix = "\nIn a container, /proc must not be masked, as with Docker's --security-opt systempaths=unconfined."
	}
	return fmt.Errorf("nothing was run, since bubblewrap cannot isolate it here: %s%s", said, fix)
}
