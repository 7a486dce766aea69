package netio

import (
	"context"
	"errors"
)

// interrupted is a ctx's error as a net.Error.
type interrupted struct {
	error
	temporary bool
}

// Interrupted wraps the error of the ctx that ended a call on a stream. It is temporary because the stream is as good as
// before, and because crypto/tls ends the session on any other kind.
func Interrupted(ctxErr error) error { return interrupted{ctxErr, true} }

// Final makes an error from Interrupted one that is not temporary, and returns any other as it is. Servers repeat an
// accept or a datagram call for as long as its error is temporary, and a ctx that has ended stays so.
func Final(err error) error {
	if e, ok := err.(interrupted); ok { //nolint:errorlint // The errors of this package are bare.
		return interrupted{e.error, false}
	}
	return err
}

func (e interrupted) Unwrap() error   { return e.error }
func (e interrupted) Timeout() bool   { return errors.Is(e.error, context.DeadlineExceeded) }
func (e interrupted) Temporary() bool { return e.temporary }
