package runner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

const opClose = "async.Loop.Close"

// Close closes l, or has its driver do so, and waits until that is done.
func (l *Loop) Close() error {
	if err := l.checkCloser(opClose); err != nil {
		return err
	}
	switch {
	case l.core.OnLoop(): // A plain callback cannot wait either, but nothing waits for it.
		l.shutdown.unattended.Store(true)
		l.core.Owner().RequestClose()
		return nil
	case l.core.IsClosed():
		return nil
	}
	if err := await.CheckReachable(&l.core, opClose); err != nil {
		return err
	}
	return l.closeFromOutside()
}

// checkCloser returns an error if the caller is one of l's tasks or jobs.
func (l *Loop) checkCloser(op string) error {
	switch {
	case l.core.Running() != nil:
		return errs.Misuse(op, errs.ErrRunning, "a task cannot wait for its own end, so call Stop or return from main")
	case offload.InJobOf(&l.core) && !l.core.IsClosed():
		return errs.Misuse(op, errs.ErrRunning, "a job cannot wait for its own end, so call Stop or return from main")
	}
	return nil
}

// CloseAll closes loops that Start has made, all at once, and returns their errors.
func CloseAll(op string, loops []*Loop) error {
	for _, l := range loops {
		if err := l.checkCloser(op); err != nil {
			return err
		}
		if !l.core.IsClosed() && !l.core.OnLoop() {
			if err := await.CheckReachable(&l.core, op); err != nil {
				return err
			}
		}
	}
	open := slices.DeleteFunc(slices.Clone(loops), func(l *Loop) bool { return l.core.IsClosed() })
	for _, l := range open {
		l.requestClose()
	}
	results := make([]error, len(open))
	for i, l := range open {
		results[i] = l.awaitClose(op)
	}
	return errs.Join(results...)
}

// requestClose asks l's driver to close it, and reports false if l has none.
func (l *Loop) requestClose() bool {
	driven := l.core.Owner().RequestClose()
	l.wake()
	return driven
}

// awaitClose waits until l, which has been asked to, has closed. If l may need the caller to return first, it returns nil at once.
func (l *Loop) awaitClose(op string) error {
	f := l.core.Caller()
	// A plain callback would hold its whole loop up, and so every call that l's tasks have made to that.
	var end func()
	if inCallback := f == nil && sched.CallersLoop() != nil; !inCallback || !l.background {
		end = l.beginCloseWait(loopsWaitingFor(f))
	}
	if end == nil {
		l.shutdown.unattended.Store(true)
		return nil
	}
	defer end()
	_ = await.LoopDone(context.Background(), f, op, &l.core)
	return l.shutdown.result
}

func (l *Loop) closeFromOutside() error {
	for {
		closed, err := l.drive(opClose, currentThread(), func() error {
			l.core.Owner().RequestClose()
			return nil
		})
		switch {
		case closed:
			return l.shutdown.result
		case errors.Is(err, errNowLocked):
			return l.closeOnUnlockedGoroutine()
		case errors.Is(err, errs.ErrOffLoop):
			return err
		case errors.Is(err, loopimpl.ErrClosed) || l.requestClose():
			return l.awaitClose(opClose)
		}
		// The driver has left in the meantime, so the caller can become the next.
	}
}

func (l *Loop) closeOnUnlockedGoroutine() error {
	result := make(chan error, 1)
	go func() {
		defer close(result)
		result <- l.Close()
	}()
	return <-result
}

// closeHooks is what is to be freed with a loop.
type closeHooks struct {
	mu    sync.Mutex
	hooks container.List[func()]
	ran   bool
}

// OnClose has fn called as a plain callback when l closes, after its last task has ended. The oldest runs first. If that
// time has passed, OnClose reports false and does nothing. remove does not wait for a call that has begun.
func (l *Loop) OnClose(fn func()) (remove func(), ok bool) {
	c, node := &l.onClose, &container.Node[func()]{Value: fn}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ran {
		c.hooks.PushBack(node)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hooks.Remove(node)
	}, !c.ran
}

// next removes and returns the oldest hook, or nil. It refuses further ones.
func (c *closeHooks) next() func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ran = true
	node := c.hooks.Front()
	if node == nil {
		return nil
	}
	c.hooks.Remove(node)
	return node.Value
}
