package web

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
)

// roundTrip is the state of one request of a client. Its ctx is registered with the request's until it is cancelled, so that
// happens as soon as both bodies are through, even if nobody closes the response's.
type roundTrip struct {
	ctx    context.Context
	cancel context.CancelFunc
	state  atomic.Uint32
}

// The bits of roundTrip.state.
const (
	tripUploaded = 1 << iota // The transport is done with the request's body, or that has a known length.
	tripReceived             // The response's body has ended.
	tripClosed               // The caller has closed the response's body.
)

func (t *roundTrip) note(event uint32) {
	if state := t.state.Or(event) | event; state&tripUploaded != 0 && state&tripReceived != 0 {
		t.cancel()
	}
}

func (t *roundTrip) uploaded() bool { return t.state.Load()&tripUploaded != 0 }

// guardUpload wraps the body of req if only its end tells the server that it is whole.
//
// A transport's goroutine can still be reading the body when the caller has given up. A caller that then closes its pipe means
// to clean up, but the transport would see io.EOF, and finish the upload.
func (t *roundTrip) guardUpload(req *http.Request) {
	if req.Body == nil || req.Body == http.NoBody || req.ContentLength > 0 {
		t.note(tripUploaded)
		return
	}
	req.Body = &upload{ReadCloser: req.Body, trip: t}
	if again := req.GetBody; again != nil {
		req.GetBody = func() (io.ReadCloser, error) {
			body, err := again()
			if err != nil || body == http.NoBody {
				return body, err
			}
			t.state.And(^uint32(tripUploaded))
			return &upload{ReadCloser: body, trip: t}, nil
		}
	}
}

type upload struct {
	io.ReadCloser
	trip *roundTrip
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	switch {
	case err != io.EOF: //nolint:errorlint // It is always bare.
	case u.trip.ctx.Err() != nil:
		err = context.Cause(u.trip.ctx)
	case u.trip.state.Load()&tripClosed != 0:
		err = errBodyClosed
	}
	return n, err
}

func (u *upload) Close() error {
	defer u.trip.note(tripUploaded)
	return u.ReadCloser.Close()
}
