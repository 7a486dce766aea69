package introspect

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/errs/origin"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/sched"
)

// Watch starts the watchdog of l, which is new. Unless limit is zero, the error handler is told of each step that takes longer.
func Watch(l *sched.Loop, limit time.Duration) { l.Watchdog().Start(watched{l}, limit) }

// watched implements watchdog.Loop.
type watched struct{ loop *sched.Loop }

func (r watched) InStep() bool { return r.loop.Current() != nil }

func (r watched) Elapsed() time.Duration { return r.loop.Elapsed() }

func (r watched) BusySince() time.Duration { return r.loop.BusySince() }

func (r watched) BetweenSteps() { requestsOf.Of(r.loop).answer(r.loop) }

func (r watched) Stalled(limit time.Duration) {
	const cure = "move blocking work to async.ToThread or async.ToGoroutine"
	var (
		who   = "a callback"
		task  *sched.Task
		ctx   context.Context
		stack []byte
		step  = r.loop.Watchdog().StepNumber()
		held  = max(limit, r.loop.Watchdog().Held())
	)
	if f := r.loop.Current(); f != nil {
		if task = f.Task(); task != nil {
			who, ctx = "task "+errs.Printable(task.Title()), task.Scope()
		}
		if r.loop.Watchdog().StillStalled() { // Otherwise the stack would blame an innocent line.
			stack = stackOf(f, callsite.MaxDumpedUnasked)
		}
	}
	noteStall(r.loop, step, task, held, stack)
	if len(stack) == 0 {
		stack = []byte("(no stack: the step ended before it could be collected)")
	}
	r.loop.HandleError(origin.From(ctx, fmt.Errorf("%w: %s has held it for more than %v; %s\n\n%s", errs.ErrStalled, who, limit, cure, stack)))
}

// stackOf stops the world, and returns the stack of f's task, or of the running callback if f stands for that. With
// more goroutines than limit, it returns a note instead.
func stackOf(f *sched.Fiber, limit int) []byte {
	return bytes.Clone(indexStacks(callsite.TakeDump(limit)).Of(f))
}

// indexStacks returns the stacks of a dump by their fiber or job.
func indexStacks(d callsite.Dump) callsite.Index {
	return d.Index(append(sched.StackMethods(), offload.StackMethod())...)
}
