package model

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// trailingTime is how long a provider may keep a stream open after its last event.
const trailingTime = 250 * time.Millisecond

// relayStream passes each event on as it comes.
func (x *exchange) relayStream(ctx context.Context, resp *http.Response) lifecycle.Reply {
	x.begin(resp)
	kept, events := x.newTranscript(resp), newEventScanner(resp.Body)
	err := x.caller.Send(nil)
	for err == nil && !x.meter.ended && events.Scan() {
		event := events.Bytes()
		if eventEnd(event, 0) == 0 && !isWhole(dataOf(event)) {
			break // Half an event would spoil the one that says so.
		}
		if x.meter.readEvent(dataOf(event)) && x.hideUsage {
			continue
		}
		event = []byte(x.client.Scrub(string(event)))
		if kept.add(event); x.meter.ended {
			x.caller.Hold(event)
		} else {
			err = x.caller.Send(event)
		}
	}
	if x.meter.ended {
		x.caller.Hold(x.trailing(events, resp.Body, kept))
	}
	reply := lifecycle.Reply{Outcome: call.Failed, Result: kept.result()}
	x.settle(&reply)
	switch {
	case x.meter.failed:
		reply.Error = "The provider reported an error in its stream."
	case x.meter.ended, err == nil && events.Err() == nil && x.meter.final:
		reply.Outcome = call.Succeeded
	case err != nil:
		reply.Error = x.cut(ctx, errGone)
	default:
		reply.Error = x.cut(ctx, events.Err())
		x.caller.Hold(x.errorEvent(fmt.Sprintf("%s (decision %s)", reply.Error, x.job.Decision)))
	}
	return reply
}

// trailing returns what follows a stream's last event, such as the [DONE] that some
// servers add. Reading to the end also lets the connection be used again.
func (x *exchange) trailing(events *bufio.Scanner, body io.Closer, kept *transcript) (rest []byte) {
	defer time.AfterFunc(trailingTime, func() { _ = body.Close() }).Stop()
	for len(rest) < maxPassed && events.Scan() {
		rest = append(rest, x.client.Scrub(events.Text())...)
	}
	kept.add(rest)
	return rest
}

// errorEvent makes the SDKs raise an error, where they would take half a reply for the whole.
func (x *exchange) errorEvent(message string) []byte {
	name, data := "event: error\n", map[string]any{"type": "error", "error": map[string]any{"type": "api_error", "message": message}}
	if x.api == chat {
		name = ""
	}
	return fmt.Appendf(nil, "%sdata: %s\n\n", name, call.Canonical(data))
}
