package web

import (
	"context"
	"fmt"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/sim/simcap"
	"github.com/aio/aio/internal/sim/simgo"
	"github.com/aio/aio/internal/turn"
	"net/http"
	"net/http/httptrace"
)

// Over HTTP/2 one segment can begin or end several requests, each on its own goroutine, and those would reach the loop in
// any order. Under asynctest.Goroutines they go through the simulation's sorted queue instead, so that the run replays.

func simulated(l *sched.Loop) bool { return l != nil && l.Simulated() }

// sortedQueueOf returns nil unless l is simulated together with the program's goroutines.
func sortedQueueOf(l *sched.Loop) *simgo.Queue {
	if !simulated(l) {
		return nil
	}
	sim, ok := l.Capability(simcap.Key{}).(*simcap.Simulation)
	if !ok {
		return nil
	}
	return sim.Goroutines
}

// startSorted is start under asynctest.Goroutines.
func (x *exchange) startSorted(spec sched.Spec) (accepted bool) {
	l := x.handler.loop
	runSorted(l, simgo.Request{Class: simgo.Open, Name: sortKey(x.original)}, func() {
		accepted = l.Phase() < sched.PhaseClosing && x.task.StartOn(&x.values, l, &spec)
	})
	return accepted
}

// cancelSorted is cancel under asynctest.Goroutines.
func (x *exchange) cancelSorted(reason *scope.Reason) {
	place := simgo.Request{Class: simgo.ContextEnded, ID: x.task.ID(), Name: opHandler}
	runSorted(x.handler.loop, place, func() { x.task.Scope().Cancel(reason) })
}

// withSortedSending returns ctx with a hook that lets round trips use their connection in the order of their tasks. Those
// that have waited for one connection of HTTP/2 get it all at once. l is the calling task's loop, or nil on a goroutine.
func withSortedSending(ctx context.Context, l *sched.Loop) context.Context {
	if sortedQueueOf(l) == nil {
		return ctx
	}
	place := simgo.Request{Class: simgo.Open, ID: l.Running().Task().ID(), Name: opRoundTrip}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { runSorted(l, place, func() {}) },
	})
}

// runSorted returns when fn has run on l, at the given place in the queue, or when l has closed.
func runSorted(l *sched.Loop, place simgo.Request, fn func()) {
	ran := make(chan struct{})
	place.Work = turn.Func(func() {
		fn()
		close(ran)
	})
	sortedQueueOf(l).Submit(&place)
	select {
	case <-ran:
	case <-l.Owner().Done():
	}
}

// sortKey tells requests apart as far as that can be done without their bodies. The header comes last, since it is the most
// likely to hold something random.
func sortKey(r *http.Request) string {
	return fmt.Sprintln(opHandler, r.RemoteAddr, r.Method, r.Host, r.URL, r.ContentLength, r.Header)
}
