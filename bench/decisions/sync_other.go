//go:build !linux

package main

import "os"

const syncName = "full sync"

func syncData(f *os.File) error { return f.Sync() }
