package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
)

// windowsAddrInUse is WSAEADDRINUSE, which syscall.EADDRINUSE does not match.
const windowsAddrInUse = syscall.Errno(10048)

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case err == nil:
		return listener, nil
	case errors.Is(err, syscall.EADDRINUSE), errors.Is(err, windowsAddrInUse):
		return nil, fmt.Errorf("%s is already in use, perhaps by another Runtime; stop that program, or set `listen` in the config to a free port", address)
	default:
		return nil, fmt.Errorf("cannot listen on %s; check `listen` in the config: %w", address, err)
	}
}

func localURL(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return "http://127.0.0.1:" + strconv.Itoa(tcp.Port)
	}
	return "http://" + address.String()
}

// unusedConns are connections that have sent nothing yet. Clients open them
// ahead of need, and http.Server.Shutdown would wait five seconds for each.
type unusedConns struct {
	conns sync.Map
}

func (u *unusedConns) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		u.conns.Store(conn, nil)
	} else if state != http.StateIdle {
		u.conns.Delete(conn)
	}
}

func (u *unusedConns) close() {
	for conn := range u.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}
