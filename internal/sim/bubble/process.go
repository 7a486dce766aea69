package bubble

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
)

// This file is about the state that bubbles share, because it is global. The runtime kills the process if one bubble uses
// a channel or a WaitGroup of another.

// warmResolver has package net make its global channels outside any bubble. It sends no query.
var warmResolver = sync.OnceFunc(func() {
	offline := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
	_, _ = offline.LookupHost(context.Background(), "localhost") // This makes those of Go's resolver.
	_, _ = net.LookupPort("tcp", "http")                         // This makes the one of the system's.
})

// warmSignals has package os/signal and the runtime start their goroutines, and make their channels, outside any bubble.
var warmSignals = sync.OnceFunc(func() {
	c := make(chan os.Signal, 1)
	signal.Notify(c, harmlessSignal)
	signal.Stop(c)
})

// EmptyPools empties every sync.Pool, where libraries such as go-redis keep timers and channels. It takes two collections,
// which cost several times as much as a small run. So it follows only the runs in which such a library has used the network.
func EmptyPools() {
	if Seeded() {
		return // Each run has pools of its own.
	}
	runtime.GC()
	runtime.GC()
}

// process lets one bubble run at a time. Every look-up in package net adds to one global WaitGroup, and joins any other
// look-up of the same name, so two bubbles must not be in one together.
var process = make(chan struct{}, 1)

// acquireProcess waits for the caller's turn. Only the first call of release counts.
func acquireProcess() (release func()) {
	process <- struct{}{}
	return sync.OnceFunc(func() { <-process })
}
