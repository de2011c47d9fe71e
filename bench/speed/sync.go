package main

import (
	"os"
	"slices"
	"time"
)

// timeSync returns the median time to make one rewritten page durable, which is
// the floor under one commit.
func timeSync(dir string) (time.Duration, error) {
	f, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	page := make([]byte, 4096)
	var times []time.Duration
	for began := time.Now(); len(times) < 3 || len(times) < 200 && time.Since(began) < time.Second; {
		page[0]++
		start := time.Now()
		if _, err := f.WriteAt(page, 0); err != nil {
			return 0, err
		}
		if err := syncData(f); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
