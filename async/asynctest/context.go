package asynctest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/errs"
)

// closeLimit is the real time that a run gets to close once a context of Context has ended.
const closeLimit = 5 * time.Second

var errCutShort = errors.New("cut short")

// Context stops [Run] or [Explore] when ctx ends: the run under way is closed, and no other starts. The test then fails,
// since it has not checked all that it was asked to, and the report lists the run's tasks. If a failure was being shrunk, the
// report has that failure instead. A run whose task holds the loop for five more seconds is left behind.
//
// ctx is not the parent of the function's ctx, and its deadline is on the real clock. Pass Ginkgo's SpecContext for a
// SpecTimeout to take effect; in a suite of package asyncspec that happens by itself.
func Context(ctx context.Context) Option { return Option{&stopWith{ctx: ctx}} }

type stopWith struct {
	ctx  context.Context
	done <-chan struct{}
}

func (s *stopWith) apply(p *program) error {
	if s.ctx == nil {
		return errs.NilContext("asynctest.Context")
	}
	// The channel is asked for now, since one that was made in a run's bubble could not be closed from outside.
	p.contexts = append(p.contexts, stopWith{s.ctx, s.ctx.Done()})
	return nil
}

// cutShort returns an error if a context of Context has ended.
func (p *program) cutShort() error {
	for _, c := range p.contexts {
		select {
		case <-c.done:
			return fmt.Errorf("%w (%v)", errCutShort, context.Cause(c.ctx)) //nolint:errorlint // The cause is no failure of the run.
		default:
		}
	}
	return nil
}

// onCutShort has fn called on a goroutine when a context of Context ends, unless stop has been called.
func (p *program) onCutShort(fn func()) (stop func()) {
	var stops []func() bool
	for _, c := range p.contexts {
		stops = append(stops, context.AfterFunc(c.ctx, fn))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// awaitEnd waits until ended is closed, or else returns why it has given up on the run.
func (p *program) awaitEnd(ended <-chan struct{}) error {
	cut := make(chan struct{}, len(p.contexts))
	defer p.onCutShort(func() { cut <- struct{}{} })()
	select {
	case <-ended:
		return nil
	case <-cut:
	}
	select {
	case <-ended:
		return nil
	case <-time.After(closeLimit):
		return fmt.Errorf("%w, and the run has not closed %v later; a task must await instead of blocking or spinning, "+
			"and a job must obey its ctx%s", p.cutShort(), closeLimit, introspect.RunningStacks())
	}
}

// whereTasksAre is for a run that has been cut short. Such a run is not repeated for its lines, so it takes stacks.
func (r *run) whereTasksAre() string {
	if r.bubble == nil {
		return introspect.ListStacks(r.loop)
	}
	r.keepStacks()
	return introspect.ListTasks(r.loop)
}
