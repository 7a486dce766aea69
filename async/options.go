package async

import (
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/threadpool"
)

type option = runner.Option

// Option configures a Loop. A bad one makes Run, Start or NewLoop fail.
type Option struct{ option }

// WithLoop runs tasks on impl instead of the default loop. The Loop closes it.
func WithLoop(impl loopimpl.Loop) Option {
	if impl == nil {
		return Option{runner.Mistake(errors.New("async.WithLoop: the loop is nil; pass one from loopimpl.New or sim.New"))}
	}
	return Option{runner.Setting(func(c *runner.Config) { c.Impl = impl })}
}

// WithErrorHandler has fn receive what nobody else will: panics, errors that nobody read, and stalls. The default logs
// them through log/slog. fn runs on the loop as a plain callback, except that an ErrStalled comes from another goroutine
// while the stalled step is still running.
func WithErrorHandler(fn func(error)) Option {
	if fn == nil {
		return Option{runner.Mistake(errs.NilFunc("async.WithErrorHandler"))}
	}
	return Option{runner.Setting(func(c *runner.Config) { c.OnError = fn })}
}

// WithThreadPool has ToThread use p, which the Loop does not close, instead of a pool of GOMAXPROCS workers.
func WithThreadPool(p *threadpool.Pool) Option {
	if p == nil {
		return Option{runner.Mistake(errors.New("async.WithThreadPool: the pool is nil; pass one from threadpool.New"))}
	}
	return Option{runner.Setting(func(c *runner.Config) { c.Pool = opaque.Open(p) })}
}

// WithShutdownTimeout sets how long closing waits for cancelled tasks and jobs before it gives up with
// ErrShutdownTimeout. The default is 30 s. The limit is checked between steps, so it cannot end one that blocks.
func WithShutdownTimeout(d time.Duration) Option {
	if d < 0 {
		return negative("async.WithShutdownTimeout", d)
	}
	return Option{runner.Setting(func(c *runner.Config) { c.ShutdownLimit = d })}
}

// WithStallLimit sets how long one step may hold the loop before the error handler gets an ErrStalled with its stack.
// The default is 1 s, and 0 turns the watchdog off. With a limit of 1 s, a stall is reported after at most 1.25 s. The
// watchdog does not wake an idle loop, and a step reads no clock for it.
func WithStallLimit(d time.Duration) Option {
	if d < 0 {
		return negative("async.WithStallLimit", d)
	}
	return Option{runner.Setting(func(c *runner.Config) { c.StallLimit = d })}
}

// WithDebug records when and where each task starts and where it waits, for snapshots and for the errors that list
// tasks. It costs a stack walk at every start and suspension.
func WithDebug() Option { return Option{runner.Setting(func(c *runner.Config) { c.Debug = true })} }

func negative(op string, d time.Duration) Option {
	return Option{runner.Mistake(fmt.Errorf("%s: the limit is %v; pass 0 or more", op, d))}
}
