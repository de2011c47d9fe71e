package main

import (
	"time"

	"golang.org/x/sync/errgroup"
)

// soakRate is the requests a second at each way in.
const soakRate = 100

// soak holds a fixed rate, so it means the same on a busy machine. Half the calls go
// through the gateway. The others get permits that nobody redeems, which expire.
func soak(b *bench) error {
	length := sized(b.settings, 20*time.Minute, time.Second)
	_, shop, err := b.startOwn("shop")
	if err != nil {
		return err
	}
	in, err := b.install(gatewayPolicy, shopConfig(shop))
	if err != nil {
		return err
	}
	calls, err := in.serveGateway(b)
	if err != nil {
		return err
	}
	signals, err := in.signals("signals")
	if err != nil {
		return err
	}
	signals.body = func(body []byte) []byte {
		return append(appendGatewayArgs(append(body, `{"agent":"support","action":"refund","args":`...)), '}')
	}
	var group errgroup.Group
	for _, t := range []*target{calls, signals} {
		group.Go(func() error {
			_, err := t.load(32, steady(soakRate, length))
			return err
		})
	}
	const samples = 80
	began := time.Now()
	for i := range time.Duration(samples) {
		time.Sleep(time.Until(began.Add((i + 1) * length / samples)))
		now, _ := resident(in.pid)
		b.add("resident_mb", now)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	b.add("minutes", length.Minutes())
	b.add("replies", float64(calls.sent.Load()+signals.sent.Load()))
	in.stop()
	_, err = in.run("ledger", "export", "--out", exportFile) // It verifies what it writes.
	return err
}
