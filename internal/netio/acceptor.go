package netio

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

const (
	firstRetry  = 5 * time.Millisecond
	lastRetry   = time.Second
	reportEvery = time.Minute
	maxPrefetch = 128
)

// Acceptor takes a server's connections from its listener, and bounds how many are open.
type Acceptor struct {
	Op       string
	Listener *Listener
	MaxConns int // 0 for no limit

	open     atomic.Int64 // The listener's loop, which may be another than the server's, reads this.
	reported time.Time    // when a failure to accept last went to the error handler
}

// Open returns how many connections have been accepted and not released.
func (a *Acceptor) Open() int { return int(a.open.Load()) }

// Release says that a connection has closed. Any goroutine may call it.
func (a *Acceptor) Release() {
	if a.open.Add(-1) == int64(a.MaxConns)-1 {
		a.Listener.recheck()
	}
}

func (a *Acceptor) hasRoom() bool { return a.MaxConns == 0 || a.Open() < a.MaxConns }

// Next waits for room, and then calls accept until that has a connection. It outlasts a shortage of descriptors or memory,
// which the system reports as the failure of a call. ctx is the caller's innermost scope.
func (a *Acceptor) Next(ctx context.Context, accept func() error) error {
	if !a.hasRoom() {
		err := a.Listener.waitUntil(a.Op, a.hasRoom)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return a.Listener.acceptError(err)
		}
	}
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err := accept()
		if err == nil {
			a.open.Add(1)
			return nil
		}
		if _, bySystem := errors.AsType[*os.SyscallError](err); !bySystem {
			return err
		}
		l := sched.Of(ctx)
		if l.Now().Sub(a.reported) >= reportEvery {
			a.reported = l.Now()
			l.Report(fmt.Errorf("%s: %w; retrying", a.Op, err))
		}
		if err := await.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// NextRaw is Next for a task of the listener's loop that drives its connections itself. Such a connection needs no task
// while it is idle: its observer starts one.
func (a *Acceptor) NextRaw(ctx context.Context) (raw netcap.Conn, err error) {
	l := a.Listener
	err = a.Next(ctx, func() error {
		f, err := sched.Begin(l.loop, a.Op)
		if err != nil {
			return err
		}
		a.allowPrefetch()
		return l.acceptError(l.retryRead(f, a.Op, func() (err error) {
			raw, err = l.listener.Accept()
			return err
		}))
	})
	return raw, err
}

// allowPrefetch keeps clients from piling up in the backlog of a loop whose turns are long, where no limit of time sees them.
func (a *Acceptor) allowPrefetch() {
	if prefetcher, ok := a.Listener.listener.(netcap.Prefetcher); ok {
		room := maxPrefetch
		if a.MaxConns > 0 {
			room = min(room, a.MaxConns-a.Open())
		}
		prefetcher.AcceptAhead(room)
	}
}

func (l *Listener) acceptError(err error) error {
	if err == nil {
		return nil
	}
	return &net.OpError{Op: "accept", Net: l.LocalAddr().Network(), Addr: l.LocalAddr(), Err: Final(err)}
}

// Streams lets other packages of the library cross between the types of package stream and those under them. Package
// stream fills it in.
var Streams struct {
	// ListenerOf returns what is under a *stream.Listener.
	ListenerOf func(net.Listener) *Listener
	// Adopt returns a *stream.Conn that owns raw, which came from that listener. The caller is on its loop.
	Adopt func(from net.Listener, raw netcap.Conn) net.Conn
}
