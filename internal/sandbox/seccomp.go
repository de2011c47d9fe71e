//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data. An argument's is that of its low half.
const (
	atNumber = 0
	atArch   = 4
	atArg0   = 16
	atArg1   = 24
)

// absent are the system calls that the sandbox seems not to have.
var absent = []uint32{
	// These would do their work unseen by the filter.
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	// The caller's keyrings are in no namespace.
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	// These hold memory that no process is charged for.
	unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_SHMGET, unix.SYS_MSGGET,
	// With these, process 1 could be made to outlive its parent.
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
	// These expose much of the kernel, and agents have no use for them.
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
}

type program = []unix.SockFilter

// filter returns the seccomp program. It closes what namespaces leave open: a Unix socket
// answers through any mount, even a read-only one, and a terminal can be made to type.
func filter() ([]byte, error) {
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	const x32 = 0x40000000 // Calls by that ABI have other numbers.
	allow, kill, deny := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_KILL_PROCESS), fail(unix.EPERM)
	p := slices.Concat(
		load(atArch), program{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: arch, Jt: 1}}, kill,
		load(atNumber), program{{Code: unix.BPF_JMP | unix.BPF_JGE, K: x32, Jf: 1}}, fail(unix.ENOSYS),
		when(absent, fail(unix.ENOSYS)),
		when([]uint32{unix.SYS_SOCKET}, load(atArg0), when([]uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}, allow), deny),
		// One of a pair of datagram sockets could still send to any address.
		when([]uint32{unix.SYS_SOCKETPAIR}, load(atArg1), program{{Code: unix.BPF_ALU | unix.BPF_AND, K: 0xf}},
			when([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow), deny),
		when([]uint32{unix.SYS_IOCTL}, load(atArg1), when([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, deny), allow),
		allow,
	)
	return binary.Append(nil, binary.NativeEndian, p)
}

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func answer(action uint32) program { return program{{Code: unix.BPF_RET, K: action}} }

func fail(errno unix.Errno) program { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) } //nolint:gosec // An errno is small.

// when runs then, which must end in an answer, if the loaded word is one of values.
func when(values []uint32, then ...program) (p program) {
	body := slices.Concat(then...)
	for _, v := range values {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: v, Jf: uint8(len(body))}) //nolint:gosec // No body is near 255 steps.
		p = append(p, body...)
	}
	return p
}
