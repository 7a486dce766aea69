package netio

import (
	"context"
	"errors"
)

// interrupted is a ctx's error as a net.Error. It is temporary because the socket is as good as before, and because
// crypto/tls ends the session on any other kind.
type interrupted struct{ error }

// Interrupted wraps the error of the ctx that ended a call.
func Interrupted(ctxErr error) error { return interrupted{ctxErr} }

func (e interrupted) Unwrap() error   { return e.error }
func (e interrupted) Timeout() bool   { return errors.Is(e.error, context.DeadlineExceeded) }
func (e interrupted) Temporary() bool { return true }
