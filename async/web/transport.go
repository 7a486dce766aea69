package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched"
)

const (
	opRoundTrip = "web.Transport.RoundTrip"
	// smallBody is the largest body that is read before the task asks for it.
	smallBody = 4 << 10
)

var errBodyClosed = errors.New("http: read on closed response body")

// Transport returns a RoundTripper that suspends the calling task during a round trip of base, and during each Read and the
// Close of a response's body. On a goroutine the calls go straight through. A nil base is http.DefaultTransport, which a
// simulation refuses: use [NewClient] there, or give base the DialContext of a gonet.Dialer.
//
// The calls obey the request's ctx and the task's innermost scope. If the scope ends first, a round trip is cancelled; a
// Read fails and loses nothing, so the body can be read on; and Close finishes without the task. The server never takes the
// upload of a cancelled round trip for whole, even if the request's body then ends.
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
	var prefetch func()
	overlaps := c.MayOverlap()
	resp, err := blocking.CallAndGoOn(c, func() (*http.Response, error) {
		resp, err := base.RoundTrip(sent)
		if err != nil || resp == nil {
			return nil, err
		}
		// The goroutine goes on to read a small body, which saves the task a second wait.
		if b := wrapResponseBody(resp, trip); b != nil && overlaps && resp.ContentLength > 0 && resp.ContentLength <= smallBody {
			prefetch = b.reader.Prefetch(c)
		}
		return resp, nil
	}, discard, func() {
		if prefetch != nil {
			prefetch()
		}
	})
	if err != nil || resp == nil {
		cancel()
		return nil, err
	}
	if resp.Request != nil && resp.Request.Context() == ctx {
		resp.Request = req
	}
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
	reader   blocking.Reader
	body     io.ReadCloser
	trip     *roundTrip
	upgraded bool
	ended    bool // body has given io.EOF. This belongs to the reader's calls.

	closing  atomic.Bool           // Somebody has begun to close body.
	closeErr atomic.Pointer[error] // what that has returned, if it was at the end of the body
}

// wrapResponseBody replaces the body of resp, and returns nil if there is none.
func wrapResponseBody(resp *http.Response, trip *roundTrip) *responseBody {
	if resp.Body == nil || resp.Body == http.NoBody {
		trip.note(tripReceived)
		return nil
	}
	b := &responseBody{body: resp.Body, trip: trip}
	b.reader.InitBody("web.Response.Body.Read", (*download)(b), resp.ContentLength)
	resp.Body = b
	if w, upgraded := b.body.(io.Writer); upgraded {
		u := &upgradedBody{responseBody: b}
		u.writer.Init("web.Response.Body.Write", w)
		resp.Body, b.upgraded = u, true
	}
	return b
}

func (b *responseBody) Read(p []byte) (int, error) { return b.reader.Read(p) }

func (b *responseBody) Close() error {
	b.reader.Shut(errBodyClosed)
	b.trip.note(tripClosed)
	if !b.closing.Swap(true) {
		return blocking.Close("web.Response.Body.Close", func() error {
			defer b.trip.cancel()
			return b.body.Close()
		})
	}
	b.trip.cancel()
	if err := b.closeErr.Load(); err != nil {
		return *err
	}
	return nil
}

// download is the source of a responseBody's reader. It may block.
type download responseBody

// Read closes a body that has ended, since it is off the loop anyway. The task's Close then has nothing to wait for.
func (d *download) Read(p []byte) (int, error) {
	if d.ended {
		return 0, io.EOF
	}
	n, err := d.body.Read(p)
	if err == nil || d.upgraded {
		return n, err
	}
	d.ended = err == io.EOF
	if d.ended && d.trip.uploaded() && !d.closing.Swap(true) {
		if err := d.body.Close(); err != nil {
			d.closeErr.Store(&err)
		}
	}
	d.trip.note(tripReceived)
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
