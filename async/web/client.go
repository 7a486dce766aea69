package web

import (
	"context"
	"net"
	"net/http"
	"runtime"
	"time"
	"weak"

	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
)

// These are the settings of http.DefaultTransport.
const (
	dialTimeout           = 30 * time.Second
	tlsHandshakeTimeout   = 10 * time.Second
	expectContinueTimeout = time.Second
	idleConnTimeout       = 90 * time.Second
)

// maxIdleConns is the limit for one host as well as for all. A loop has many requests under way at once, and with the default of
// two for a host, most of them would dial again.
const maxIdleConns = 256

// NewClient returns a client whose calls suspend a task, as [Transport] describes. On a goroutine it is an ordinary client.
//
// It has connections of its own, which it dials through package gonet from ctx's loop and host. It keeps up to 256 idle ones,
// which may all be to one host, and otherwise has the settings of http.DefaultTransport. A simulation uses no proxy. The end of
// ctx does nothing to the client, and the loop's Close closes its idle connections.
func NewClient(ctx context.Context) *http.Client {
	dialer := gonet.NewDialer(ctx)
	base := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			return dialer.DialContext(ctx, network, address)
		},
		ForceAttemptHTTP2:     true,
		MaxIdleConns:          maxIdleConns,
		MaxIdleConnsPerHost:   maxIdleConns,
		IdleConnTimeout:       idleConnTimeout,
		TLSHandshakeTimeout:   tlsHandshakeTimeout,
		ExpectContinueTimeout: expectContinueTimeout,
	}
	l := sched.Of(ctx)
	if _, sandboxed := sched.Supplied[sched.Sandbox](l); !sandboxed {
		base.Proxy = http.ProxyFromEnvironment
	}
	if l != nil {
		closeWithLoop(l, base)
	}
	return &http.Client{Transport: Transport(base)}
}

// closeWithLoop has the loop's Close close t's idle connections. It does not keep t in memory, since a program may make a
// client for each request. A transport that has connections is kept by those.
func closeWithLoop(l *sched.Loop, t *http.Transport) {
	ref := weak.Make(t)
	remove, _ := runner.Of(l).OnClose(func() {
		if t := ref.Value(); t != nil {
			t.CloseIdleConnections()
		}
	})
	runtime.AddCleanup(t, func(remove func()) { remove() }, remove)
}
