package runtimetest

import "os"

// Signal sends the server a signal, such as one that pauses it, if it is running.
func (p *Process) Signal(s os.Signal) {
	if p.child != nil {
		p.child.Signal(s)
	}
}
