package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// target is a service under load.
type target struct {
	name      string
	servers   []*server
	addresses []string // connections take them in turn
	path      string
	header    string // whole lines
	body      func([]byte) []byte
	want      []string // every reply must hold all of these
	// open, if set, starts a client's session, and returns the header lines that name it.
	open     func(*connection) (string, error)
	sessions []string
	sent     atomic.Int64
}

// sample is one turn.
type sample struct {
	rate     float64 // replies a second
	p50, p99 time.Duration
	cpu      time.Duration // the servers', for each reply
}

// pace says whether to send another request, given the time since the turn began.
// Every connection calls it, and it may wait.
type pace func(elapsed time.Duration) bool

func lasting(length time.Duration) pace {
	return func(elapsed time.Duration) bool { return elapsed < length }
}

func counting(requests int64) pace {
	var sent atomic.Int64
	return func(time.Duration) bool { return sent.Add(1) <= requests }
}

// steady spaces requests evenly, and makes up for any that were late.
func steady(rate int64, length time.Duration) pace {
	var sent atomic.Int64
	return func(elapsed time.Duration) bool {
		due := time.Duration(sent.Add(1)) * time.Second / time.Duration(rate)
		time.Sleep(due - elapsed)
		return max(due, elapsed) < length
	}
}

// load keeps one request in flight on each of n connections.
func (t *target) load(n int, more pace) (sample, error) {
	if err := t.openSessions(n); err != nil {
		return sample{}, fmt.Errorf("%s: opening a session: %w", t.name, err)
	}
	connections := make([]*connection, n)
	for i := range connections {
		c, err := t.connect(i)
		if err != nil {
			return sample{}, fmt.Errorf("%s: %w", t.name, err)
		}
		defer func() { _ = c.Close() }()
		connections[i] = c
	}
	latencies := make([][]time.Duration, n)
	var group errgroup.Group
	cpu, start := t.processorTime(), time.Now()
	for i, c := range connections {
		group.Go(func() (err error) {
			latencies[i], err = t.drive(c, start, more)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return sample{}, fmt.Errorf("%s: %w", t.name, err)
	}
	elapsed := time.Since(start)
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return sample{
		rate: float64(len(all)) / elapsed.Seconds(), p50: all[len(all)/2], p99: all[len(all)*99/100],
		cpu: (t.processorTime() - cpu) / time.Duration(len(all)),
	}, nil
}

func (t *target) processorTime() (used time.Duration) {
	for _, s := range t.servers {
		used += processorTime(s.pid)
	}
	return used
}

// drive sends at least one request.
func (t *target) drive(c *connection, start time.Time, more pace) ([]time.Duration, error) {
	var latencies []time.Duration
	var body []byte
	for more(time.Since(start)) || len(latencies) == 0 {
		body = t.body(body[:0])
		t.sent.Add(1)
		sent := time.Now()
		if _, err := c.post(body); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(sent))
		for _, want := range t.want {
			if !bytes.Contains(c.reply.Bytes(), []byte(want)) {
				return nil, fmt.Errorf("a reply lacks %s: %s", want, &c.reply)
			}
		}
	}
	return latencies, nil
}

// openSessions gives n clients a session each, which they keep from turn to turn.
func (t *target) openSessions(n int) error {
	for t.open != nil && len(t.sessions) < n {
		c, err := t.connect(len(t.sessions))
		if err != nil {
			return err
		}
		session, err := t.open(c)
		if err = errors.Join(err, c.Close()); err != nil {
			return err
		}
		t.sessions = append(t.sessions, session)
	}
	return nil
}

func (t *target) connect(client int) (*connection, error) {
	address := t.addresses[client%len(t.addresses)]
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, in: bufio.NewReader(conn)}
	c.head = "POST " + t.path + " HTTP/1.1\r\nHost: " + address + "\r\nContent-Type: application/json\r\n" + t.header
	if client < len(t.sessions) {
		c.head += t.sessions[client]
	}
	return c, nil
}

// connection writes requests by hand, since http.Client would take more of the
// machine than the echo does.
type connection struct {
	net.Conn
	in      *bufio.Reader
	head    string
	request []byte
	reply   bytes.Buffer
}

// post leaves the reply's body in c.reply. A status other than 2xx is an error.
func (c *connection) post(body []byte) (http.Header, error) {
	c.request = append(fmt.Appendf(c.request[:0], "%sContent-Length: %d\r\n\r\n", c.head, len(body)), body...)
	if err := c.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	c.reply.Reset()
	if _, err := c.reply.ReadFrom(resp.Body); err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("a wrong reply: %s %s", resp.Status, &c.reply)
	}
	return resp.Header, nil
}

func bearer(token string) string { return "Authorization: Bearer " + token + "\r\n" }
