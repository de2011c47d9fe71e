//go:build !linux

package edge

// ThisMachine counts time from the start of the process.
func ThisMachine() Machine { return thisProcess() }
