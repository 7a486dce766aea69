package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/loopimpl"
)

const opClose = "async.Loop.Close"

// Close closes l, or has its driver do so, and waits until that is done.
func (l *Loop) Close() error {
	switch {
	case l.core.Running() != nil:
		return errs.Misuse(opClose, errs.ErrRunning, "a task cannot wait for its own end, so call Stop or return from main")
	case l.core.OnLoop(): // A plain callback cannot wait either, but nothing waits for it.
		l.shutdown.byCallback = true
		l.core.Owner().RequestClose()
		return nil
	case l.core.IsClosed():
		return nil
	case offload.InJobOf(&l.core):
		return errs.Misuse(opClose, errs.ErrRunning, "a job cannot wait for its own end, so call Stop or return from main")
	}
	if err := await.CheckReachable(&l.core, opClose); err != nil {
		return err
	}
	return l.closeFromOutside()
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
		case errors.Is(err, loopimpl.ErrClosed) || l.core.Owner().RequestClose():
			l.wake()
			_ = await.Receive(context.Background(), l.core.Caller(), opClose, l.core.Owner().Done())
			return l.shutdown.result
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
