package netio

import (
	"context"
	"errors"

	"github.com/aio/aio/internal/sched"
)

// Turns lets calls through one at a time, in the order in which they came.
type Turns struct {
	busy    bool
	waiters sched.WaitList
}

// Enter waits for the calling task's turn, unless its innermost scope ends first.
func (t *Turns) Enter(f *sched.Fiber, op string) error {
	err := f.Context().Err()
	if err == nil && t.busy {
		err = f.Park(f.Context(), &t.waiters, op)
	}
	if err != nil {
		return Interrupted(err)
	}
	t.busy = true
	return nil
}

// Leave hands the turn to the next call.
func (t *Turns) Leave() { t.busy = t.waiters.WakeOne() }

// Busy reports whether a call has the turn.
func (t *Turns) Busy() bool { return t.busy }

// interrupted is a ctx's error as a net.Error. It is temporary because the socket is as good as before, and because
// crypto/tls ends the session on any other kind.
type interrupted struct{ error }

// Interrupted wraps the error of the ctx that ended a call.
func Interrupted(ctxErr error) error { return interrupted{ctxErr} }

func (e interrupted) Unwrap() error   { return e.error }
func (e interrupted) Timeout() bool   { return errors.Is(e.error, context.DeadlineExceeded) }
func (e interrupted) Temporary() bool { return true }
