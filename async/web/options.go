package web

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

const (
	defaultGrace = 5 * time.Second
	defaultStall = time.Minute
)

// Option configures a server. A bad one makes the call that it is passed to fail.
type Option struct{ apply func(*config) error }

// config is what the options decide. A limit of zero is no limit.
type config struct {
	grace     time.Duration
	stall     time.Duration
	maxWait   time.Duration
	maxConns  int
	unwrapped bool
}

// newConfig checks the ctx and the options of the call op, whose default for StallTimeout is stall.
func newConfig(ctx context.Context, op string, stall time.Duration, opts []Option) (config, error) {
	c := config{grace: defaultGrace, stall: stall}
	if sched.Of(ctx) == nil {
		return c, errs.NoLoop(op)
	}
	for _, o := range opts {
		if o.apply == nil {
			continue
		}
		if err := o.apply(&c); err != nil {
			return c, err
		}
	}
	return c, ctx.Err()
}

// Grace sets how long requests have to finish when the server's ctx ends, before they are cancelled. The default is 5 s.
// The response of a handler that is cancelled in this way is aborted, unless its status is 400 or above.
func Grace(d time.Duration) Option {
	return Option{func(c *config) error {
		c.grace = d
		return checkTime("web.Grace", d)
	}}
}

// StallTimeout drops a client that for d moves no byte of a body or a response that the server is waiting on. The handler's
// read or write then fails. Time that the handler spends on anything else does not count, so a stream of events may be quiet
// for longer.
//
// The default is a minute under [ListenAndServe] and [ServeOn], and none under [Serve]. Zero turns the limit off. So does a handler that
// sets a deadline through [http.ResponseController], for that direction of its request, or that hijacks the connection.
//
// [ServeOn] looks at a blocked write four times in each d, so it may drop that client up to a quarter of d late.
// Under [Serve], net/http does not show how far a call has got. A client has d to take each 64 KiB of a response, and d to
// send the rest of a body that the handler has left unread.
func StallTimeout(d time.Duration) Option {
	return Option{func(c *config) error {
		c.stall = d
		return checkTime("web.StallTimeout", d)
	}}
}

// MaxConns makes the server stop accepting while n connections are open, idle ones included. Further clients wait in the
// listener's backlog. A hijacked connection counts until its handler returns. By default there is no limit.
func MaxConns(n int) Option {
	return Option{func(c *config) error {
		c.maxConns = n
		if n < 1 {
			return fmt.Errorf("web.MaxConns: the limit is %d; pass 1 or more", n)
		}
		return nil
	}}
}

// MaxWait sheds load. A request that has waited d for the loop gets status 503, and its handler never runs. By default, and
// with zero, a request waits for as long as it takes. With [Unwrapped] the limit applies to the routes under [Handler].
func MaxWait(d time.Duration) Option {
	return Option{func(c *config) error {
		c.maxWait = d
		return checkTime("web.MaxWait", d)
	}}
}

// Unwrapped leaves the server's handler on net/http's goroutines, where it may block as http.TimeoutHandler and pprof do.
// Wrap the routes that are to be tasks in [Handler].
func Unwrapped() Option {
	return Option{func(c *config) error {
		c.unwrapped = true
		return nil
	}}
}

func checkTime(op string, d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("%s: the time is %v; pass 0 or more", op, d)
	}
	return nil
}
