package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// This file reads Linux's /proc. Elsewhere processor time and memory come out as zero.

// tick is the unit of times in /proc.
const tick = 10 * time.Millisecond

func proc(path string) string {
	data, _ := os.ReadFile(filepath.Join("/proc", path)) // What is not there reads as zero.
	return string(data)
}

// field returns the value of a "name: value" line.
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func megabytes(text, name string) float64 {
	kibibytes, _ := strconv.ParseFloat(strings.TrimSuffix(field(text, name), " kB"), 64)
	return kibibytes * 1024 / 1e6
}

func describeMachine() string {
	return fmt.Sprintf("%d cores of %s, %.0f GB, %s/%s, %s", runtime.NumCPU(), field(proc("cpuinfo"), "model name"),
		megabytes(proc("meminfo"), "MemTotal")/1000, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func ticks(fields []string) (sum time.Duration) {
	for _, f := range fields {
		n, _ := strconv.ParseInt(f, 10, 64)
		sum += time.Duration(n) * tick
	}
	return sum
}

// busyShare returns the share of all cores that is in use over the next while.
func busyShare(while time.Duration) float64 {
	read := func() (all, idle time.Duration) {
		if f := strings.Fields(proc("stat")); len(f) > 8 {
			return ticks(f[1:9]), ticks(f[4:6])
		}
		return 0, 0
	}
	all, idle := read()
	time.Sleep(while)
	allAfter, idleAfter := read()
	if allAfter == all {
		return 0
	}
	return 1 - float64(idleAfter-idle)/float64(allAfter-all)
}

// processorTime returns what a process and its living descendants have used, in user and kernel mode.
func processorTime(pid string) (used time.Duration) {
	stat := proc(pid + "/stat")
	if f := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); len(f) > 12 {
		used = ticks(f[11:13])
	}
	for child := range strings.FieldsSeq(proc(pid + "/task/" + pid + "/children")) {
		used += processorTime(child)
	}
	return used
}

// resident returns a process's resident memory now and at its peak, in MB. That
// includes the pages of its own program.
func resident(pid string) (now, peak float64) {
	status := proc(pid + "/status")
	return megabytes(status, "VmRSS"), megabytes(status, "VmHWM")
}
