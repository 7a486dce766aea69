package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched"
)

const opRoundTrip = "web.Transport.RoundTrip"

var errBodyClosed = errors.New("http: read on closed response body")

// Transport returns a RoundTripper that suspends the calling task during a round trip of base, and during each Read and the
// Close of a response's body. On a goroutine the calls go straight through. A nil base is http.DefaultTransport, which a
// simulation refuses: use NewClient there.
//
// The calls obey the request's ctx and the task's innermost scope. If the scope ends first, a round trip is cancelled; a
// Read fails and loses nothing, so the body can be read on; and Close finishes without the task.
//
// base reads the request's body, and calls the hooks of httptrace, on its own goroutines. They must not touch what tasks
// share.
func Transport(base http.RoundTripper) http.RoundTripper { return &transport{base: base} }

type transport struct{ base http.RoundTripper }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, err := blocking.Begin(opRoundTrip)
	if err == nil {
		err = c.Err()
	}
	if err == nil && t.base == nil {
		const cure = "in place of http.DefaultTransport, use web.NewClient"
		err = cmp.Or(c.Loop().CheckSandbox(opRoundTrip, cure), sched.Of(req.Context()).CheckSandbox(opRoundTrip, cure))
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper always closes it.
		}
		return nil, err
	}

	// The round trip may outlast this call, so it gets a copy, and a ctx that the end of the task's scope can cancel.
	ctx, cancel := context.WithCancel(withSortedSending(req.Context(), c.Loop()))
	sent := req.WithContext(ctx)
	sent.Header = req.Header.Clone()
	trip := &roundTrip{ctx: ctx, cancel: cancel}
	trip.guardUpload(sent)
	base := t.underlying()
	resp, err := blocking.Call(c, func() (*http.Response, error) { return base.RoundTrip(sent) }, discard)
	if err != nil || resp == nil {
		cancel()
		return nil, err
	}
	if resp.Request != nil && resp.Request.Context() == ctx {
		resp.Request = req
	}
	resp.Body = wrapResponseBody(resp, trip)
	return resp, nil
}

func (t *transport) underlying() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

// CloseIdleConnections is what the method of http.Client calls.
func (t *transport) CloseIdleConnections() {
	if base, ok := t.underlying().(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

func discard(resp *http.Response) {
	if resp != nil && resp.Body != nil {
		_ = resp.Body.Close()
	}
}

// responseBody is the body of a response, as a client sees it.
type responseBody struct {
	reader blocking.Reader
	body   io.ReadCloser
	trip   *roundTrip
}

func wrapResponseBody(resp *http.Response, trip *roundTrip) io.ReadCloser {
	if resp.Body == nil || resp.Body == http.NoBody {
		trip.note(tripReceived)
		return resp.Body
	}
	b := &responseBody{body: resp.Body, trip: trip}
	b.reader.InitBody("web.Response.Body.Read", (*download)(b), aheadFor(resp.ContentLength))
	w, upgraded := resp.Body.(io.Writer)
	if !upgraded {
		return b
	}
	u := &upgradedBody{responseBody: b}
	u.writer.Init("web.Response.Body.Write", w)
	return u
}

func (b *responseBody) Read(p []byte) (int, error) { return b.reader.Read(p) }

func (b *responseBody) Close() error {
	b.reader.Shut(errBodyClosed)
	b.trip.note(tripClosed)
	return blocking.Close("web.Response.Body.Close", func() error {
		defer b.trip.cancel()
		return b.body.Close()
	})
}

// download is the source of a responseBody's reader. It may block.
type download responseBody

func (d *download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if err != nil {
		d.trip.note(tripReceived)
	}
	return n, err
}

// upgradedBody is the body of a 101 response, which is the connection.
type upgradedBody struct {
	*responseBody
	writer blocking.Writer
}

func (b *upgradedBody) Write(p []byte) (int, error) { return b.writer.Write(p) }

// CloseWrite ends the sending side, as that of net/http's own body does.
func (b *upgradedBody) CloseWrite() error {
	half, ok := b.body.(blocking.HalfCloser)
	if !ok {
		return fmt.Errorf("CloseWrite: %w", http.ErrNotSupported)
	}
	return b.writer.Do(half.CloseWrite)
}
