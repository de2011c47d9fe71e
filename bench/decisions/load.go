package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// customers is how many totals the limit keeps. Refunds are small, so none reaches it.
const customers = 10_000

// sample is one measurement.
type sample struct {
	rate     float64 // replies a second
	p50, p99 time.Duration
}

// load keeps one request in flight on each of n connections.
func (t *target) load(n int, length time.Duration) (sample, error) {
	latencies := make([][]time.Duration, n)
	var group errgroup.Group
	start := time.Now()
	for i := range n {
		group.Go(func() (err error) {
			latencies[i], err = t.drive(start.Add(length))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return sample{}, err
	}
	elapsed := time.Since(start)
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return sample{float64(len(all)) / elapsed.Seconds(), all[len(all)/2], all[len(all)*99/100]}, nil
}

// drive writes requests by hand, since http.Client would take more of the
// machine than the echo does.
func (t *target) drive(until time.Time) ([]time.Duration, error) {
	conn, err := net.Dial("tcp", t.address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(until.Add(30 * time.Second)); err != nil {
		return nil, err
	}
	in := bufio.NewReader(conn)
	var latencies []time.Duration
	var body, request []byte
	var reply bytes.Buffer
	for len(latencies) == 0 || time.Now().Before(until) {
		// Order ids are random, as callers' keys are: ids in order would flatter the once index.
		order, customer := rand.Uint64(), rand.IntN(customers) //nolint:gosec // They are load, not secrets.
		body = fmt.Appendf(body[:0], `{"agent":"support","action":"refund","args":{"order_id":"%016x","amount":1.99,"note":"Arrived broken."},`+
			`"facts":{"order":{"customer":"c%d","total":120,"refunded":0,"refundable":true,"fraud_score":0.1}}}`, order, customer)
		request = fmt.Appendf(request[:0], "POST /v1/signals HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
			t.address, t.token, len(body), body)
		t.sent.Add(1)
		start := time.Now()
		if _, err := conn.Write(request); err != nil {
			return nil, err
		}
		status, err := readReply(in, &reply)
		if err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(start))
		if status != http.StatusOK || !t.good(reply.Bytes()) {
			return nil, fmt.Errorf("a wrong reply: %d %s", status, &reply)
		}
	}
	return latencies, nil
}

func readReply(in *bufio.Reader, body *bytes.Buffer) (int, error) {
	resp, err := http.ReadResponse(in, nil)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	body.Reset()
	_, err = body.ReadFrom(resp.Body)
	return resp.StatusCode, err
}
