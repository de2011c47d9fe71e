//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// perThread is what a thread is taken to cost the kernel, so that countless small ones count too.
const perThread = 64 << 10

// memory returns the bytes that the sandbox's processes and its /tmp and /dev/shm hold.
// Pages that processes share count for each, unless that would pass the cap: only then
// is the slower, exact figure read.
func (b *box) memory(limit int64) (int64, error) {
	var files int64
	for _, dir := range b.scratch {
		var s unix.Statfs_t
		if err := unix.Fstatfs(int(dir.Fd()), &s); err != nil {
			return 0, err
		}
		files += int64(s.Blocks-s.Bfree)*s.Bsize + int64(s.Files-s.Ffree)<<10 //nolint:gosec // Both are below the mount's size.
	}
	proc := fmt.Sprintf("/proc/self/fd/%d", b.proc.Fd())
	entries, err := os.ReadDir(proc)
	if err != nil {
		return 0, err
	}
	rough, own := files, map[string]int64{}
	for _, e := range entries {
		if name := e.Name(); name[0] >= '1' && name[0] <= '9' {
			dir, status := liveThread(filepath.Join(proc, name))
			own[dir] = (status["RssAnon"] + status["RssShmem"] + status["VmSwap"]) << 10
			rough += own[dir] + status["VmPTE"]<<10 + status["Threads"]*perThread
		}
	}
	if rough <= limit {
		return rough, nil
	}
	for dir, counted := range own {
		shares := fields(dir + "/smaps_rollup")
		if anon, ok := shares["Pss_Anon"]; ok {
			rough += (anon+shares["Pss_Shmem"]+shares["SwapPss"])<<10 - counted
		} else if _, alive := fields(dir + "/status")["RssAnon"]; !alive {
			rough -= counted
		}
	}
	return rough, nil
}

// liveThread returns a process's folder and status, or those of another thread if its first has ended.
func liveThread(dir string) (string, map[string]int64) {
	status := fields(dir + "/status")
	if _, ok := status["RssAnon"]; ok || status["Threads"] < 2 {
		return dir, status
	}
	threads, _ := filepath.Glob(dir + "/task/*") // The pattern is valid.
	for _, thread := range threads {
		if other := fields(thread + "/status"); other["RssAnon"] > 0 {
			return thread, other
		}
	}
	return dir, status
}

// fields reads the numbers in a file of "Name: 12 kB" lines. A process that has gone has none.
func fields(path string) map[string]int64 {
	data, _ := os.ReadFile(path)
	numbers := map[string]int64{}
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(line, ":")
		if n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(value), " kB"), 10, 64); err == nil {
			numbers[name] = n
		}
	}
	return numbers
}
