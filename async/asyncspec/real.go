package asyncspec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

const (
	// realLimit is how long a spec on the real clock may take, unless it has a timeout of Ginkgo's.
	realLimit = 30 * time.Second
	// closeLimit is how long the loop of a spec that has timed out gets to close.
	closeLimit = 5 * time.Second
)

// runReal runs s on the default loop. It is never run again, so a failed assertion stays as Ginkgo has recorded it.
func (s *spec) runReal() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var l *runner.Loop
	stop := turn.Func(func() {
		if !s.Interrupt() {
			cancel()
		}
	})
	cfg := runner.DefaultConfig()
	cfg.StallLimit = 0 // A test's machine is often busy, or stopped in a debugger.
	cfg.OnError = func(err error) {
		s.failWith(err)
		stop()
	}
	l, err := runner.New(cfg)
	if err != nil {
		s.failWith(err)
		return
	}
	s.onFailure = func() { l.Core().Send(stop) }
	running.Store(s)
	defer running.CompareAndSwap(s, nil)

	result := make(chan error, 1)
	go func() {
		err := errs.ErrGoexit
		defer func() { result <- err }()
		err = l.Run(ctx, opIt, s.main)
	}()
	var limit <-chan time.Time
	if !s.hasTimeout {
		limit = time.After(realLimit)
	}
	select {
	case err := <-result:
		s.failWith(err)
		return
	case <-limit:
		err = fmt.Errorf("still running after %v; end the wait of one of these tasks, or give the spec a SpecTimeout", realLimit)
	case <-s.node.ctx.Done():
		err = context.Cause(s.node.ctx)
	}
	s.Fatalf("%s: %v%s", opIt, err, introspect.ListStacks(l.Core()))
	go l.Close()
	select {
	case err := <-result:
		s.failWith(err)
	case <-time.After(closeLimit):
	}
}

// failWith fails the spec, unless err is nil or the panic by which Ginkgo ends a function that has failed or been skipped.
func (s *spec) failWith(err error) {
	if p, panicked := errors.AsType[*loopimpl.PanicError](err); panicked {
		if _, recorded := p.Value.(types.GinkgoError); recorded {
			return
		}
	}
	if err != nil {
		s.Fatalf("%s failed:\n%v", opIt, introspect.ErrorText(err))
	}
}
