package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"

	"github.com/aio/aio/internal/sched"
)

// sequencer is supplied by a loop that needs goroutines to come in the same order every time. Over HTTP/2 one segment can
// begin or end several requests, each on its own goroutine, and those would reach the loop in any order.
type sequencer interface {
	// AwaitTurn blocks the calling goroutine, which acts for t. Those that wait together go on one at a time, sorted by task and
	// then by key. t may be nil.
	AwaitTurn(t *sched.Task, key string)
}

// withSortedSending returns ctx with a hook that lets round trips use their connection in the order of their tasks. When an
// HTTP/2 connection is ready, every request that waited for it wakes at once. l is the calling task's loop, or nil on a
// goroutine.
func withSortedSending(ctx context.Context, l *sched.Loop) context.Context {
	order, ok := sched.Supplied[sequencer](l)
	if !ok {
		return ctx
	}
	t := l.Running().Task()
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { order.AwaitTurn(t, opRoundTrip) },
	})
}

// sortKey tells requests apart as far as that can be done without their bodies. The header comes last, since it is the most
// likely to hold something random.
func sortKey(r *http.Request) string {
	return fmt.Sprintln(opHandler, r.RemoteAddr, r.Method, r.Host, r.URL, r.ContentLength, r.Header)
}
