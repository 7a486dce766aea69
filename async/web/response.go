package web

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/aio/aio/internal/offload/blocking"
)

const (
	// bufferLimit is how much a handler may write before that has to be passed on to net/http.
	bufferLimit = 32 << 10

	opWrite       = "web.ResponseWriter.Write"
	opWriteHeader = "web.ResponseWriter.WriteHeader"
	opHijack      = "web.ResponseWriter.Hijack"
	opRead        = "web.Request.Body.Read"
	opFlush       = "web.ResponseWriter.Flush"
)

var (
	errFinished = errors.New("web.ResponseWriter: the handler has returned; finish writing before it does")
	errNoFlush  = fmt.Errorf("%s: %w by the server's writer", opFlush, http.ErrNotSupported)
)

// response is the ResponseWriter that a handler sees. It collects the status, the header and small writes, and passes them
// on to the real writer off the loop: after the handler has returned, or earlier if a call needs net/http's answer.
//
// It has no Unwrap method, since the real writer blocks.
type response struct {
	x      *exchange
	out    blocking.Writer
	header http.Header // The handler's own, since net/http may be reading the real one while a write is under way.

	flushes bool                  // The real writer can be flushed.
	begun   atomic.Bool           // status is set.
	lost    atomic.Pointer[error] // the error of the first call that has left a gap in the response

	// These belong to whoever has out's turn.
	*scratch
	status     int
	headerDue  bool     // status and snapshot have not been passed on.
	room       int64    // how much more the real writer is sure to accept
	lastOnConn bool     // The connection must not be used again.
	closing    bool     // net/http has been told so.
	hijacked   net.Conn // the real one
	handedOver bool     // The handler has been given hijacked.
}

func (w *response) init(x *exchange, s *scratch) {
	w.x, w.scratch, w.flushes = x, s, canFlush(x.real)
	w.out.Init(opWrite, (*sink)(w))
	w.out.SetPolicy(x.policy())
	if outer := x.real.Header(); len(outer) > 0 {
		w.header = outer.Clone()
	} else {
		w.header = http.Header{}
	}
}

// Header implements http.ResponseWriter.
func (w *response) Header() http.Header { return w.header }

// WriteHeader implements http.ResponseWriter. Only an informational status is sent at once, and so suspends the task.
func (w *response) WriteHeader(status int) {
	if w.begun.Load() {
		return
	}
	checkStatus(status)
	// As in net/http, a failure shows at the next write.
	turn, err := w.out.Acquire(opWriteHeader)
	if err != nil {
		if status >= 200 {
			w.lose(err)
		}
		return
	}
	defer turn.Release()
	if status >= 200 || status == http.StatusSwitchingProtocols && overHTTP1(w.x.original) {
		w.begin(status)
		return
	}
	header := w.header.Clone()
	defer w.abortWriteOnCancel()()
	_ = turn.Do(func() error {
		w.setRealHeader(header)
		w.x.real.WriteHeader(status)
		return nil
	})
}

// checkStatus panics, as net/http does, unless status has three digits.
func checkStatus(status int) {
	if status < 100 || status > 999 {
		panic(fmt.Sprintf("invalid WriteHeader code %v", status))
	}
}

// begin fixes the status and the header, unless that has happened.
func (w *response) begin(status int) {
	if w.status != 0 {
		return
	}
	w.begun.Store(true)
	w.status, w.headerDue, w.room = status, true, math.MaxInt64
	w.takeSnapshot(w.header)
	if declared := w.inSnapshot("Content-Length"); len(declared) > 0 {
		w.room, _ = strconv.ParseInt(declared[0], 10, 64) // If it is malformed there is no room, and net/http decides.
	}
	if status < 200 || status == http.StatusNoContent || status == http.StatusNotModified {
		w.room = -1 // HTTP/2 refuses even an empty write.
	}
}

// Write implements http.ResponseWriter.
func (w *response) Write(p []byte) (int, error) { return write(w, p) }

// WriteString implements io.StringWriter.
func (w *response) WriteString(s string) (int, error) { return write(w, s) }

func write[T string | []byte](w *response, p T) (int, error) {
	turn, err := w.out.Acquire(opWrite)
	if err != nil {
		if len(p) > 0 {
			w.lose(err)
		}
		return 0, err
	}
	defer turn.Release()
	if lost := w.lost.Load(); lost != nil {
		return 0, *lost
	}
	if w.hijacked != nil {
		return 0, http.ErrHijacked
	}
	w.begin(http.StatusOK)
	accepted := int64(len(p)) <= w.room
	if accepted && len(w.buffer)+len(p) <= bufferLimit {
		w.room -= int64(len(p))
		w.buffer = append(w.buffer, p...)
		return len(p), nil
	}
	defer w.abortWriteOnCancel()()
	if !accepted {
		return w.writeRefused(&turn, []byte(p))
	}
	var n int
	if w.abortable() {
		n, err = turn.WriteInPlace([]byte(p), w.abortFromTask)
	} else {
		n, err = turn.Write([]byte(p))
	}
	w.room -= int64(n)
	if err != nil {
		w.lose(err) // Even if p goes out in full, the error has kept the handler from writing the rest.
	}
	return n, err
}

// lose notes that something which the handler meant to send is missing. Every later write fails too, as under net/http, and
// the response is aborted.
func (w *response) lose(err error) {
	if err != errFinished { //nolint:errorlint // It is always bare.
		w.lost.CompareAndSwap(nil, &err)
	}
}

// writeRefused makes a write that net/http is likely to refuse, for its status or its Content-Length, and returns
// net/http's answer. That depends on the size of the whole write, so it is not cut into pieces.
func (w *response) writeRefused(turn *blocking.Turn, p []byte) (int, error) {
	w.room = 0
	p = slices.Clone(p)
	var written atomic.Int64
	var answered atomic.Bool
	err := turn.Do(func() error {
		n, err := (*sink)(w).Write(p)
		written.Store(int64(n))
		answered.Store(true)
		return err
	})
	if !answered.Load() {
		w.lose(err)
	}
	return int(written.Load()), err
}

// Flush implements http.Flusher.
func (w *response) Flush() { _ = w.FlushError() }

// FlushError is what http.ResponseController.Flush calls.
func (w *response) FlushError() error {
	if !w.flushes {
		return errNoFlush
	}
	if !blocking.InTask() && !blocking.InJob() {
		// httputil.ReverseProxy flushes from a timer, under a mutex that the task takes for each write. If this waited
		// for the client, so would the loop.
		return w.out.Background(w.x.handler.loop, w.prepareFlush, w.flushInBackground)
	}
	turn, err := w.out.Acquire(opFlush)
	if err != nil {
		return err
	}
	defer turn.Release()
	w.prepareFlush()
	defer w.abortWriteOnCancel()()
	return turn.Do(w.flush)
}

// canFlush reports whether w has a method for that. The writer of http.TimeoutHandler has none.
func canFlush(w http.ResponseWriter) bool {
	_, ok := find[http.Flusher](w)
	if !ok {
		_, ok = find[interface{ FlushError() error }](w)
	}
	return ok
}

// flushInBackground is flush for a caller that does not wait. Its error would fail every later write, which a flush that
// middleware cannot pass on is no reason for.
func (w *response) flushInBackground() error {
	if err := w.flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

func (w *response) prepareFlush() { w.begin(http.StatusOK) }

func (w *response) flush() error {
	if w.hijacked != nil {
		return http.ErrHijacked
	}
	if err := w.drain(); err != nil {
		return err
	}
	return http.NewResponseController(w.x.real).Flush()
}

// passOn gives the real writer what has been collected, if the response has begun.
func (w *response) passOn() error {
	if !w.begun.Load() {
		return nil
	}
	return w.out.Do(w.drain)
}

// sink is the real writer, behind what has been collected. It may block.
type sink response

func (s *sink) Write(p []byte) (int, error) {
	if err := (*response)(s).drain(); err != nil {
		return 0, err
	}
	return s.x.real.Write(p)
}

// drain gives the real writer what has been collected. It may block.
func (w *response) drain() error {
	if w.headerDue {
		w.headerDue = false
		realHeader := w.x.real.Header()
		clear(realHeader)
		for _, f := range w.snapshot {
			realHeader[f.key] = f.values
		}
		w.closeIfLast()
		w.x.real.WriteHeader(w.status)
	} else {
		w.closeIfLast()
	}
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.x.real.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

func (w *response) setRealHeader(header http.Header) {
	realHeader := w.x.real.Header()
	clear(realHeader)
	maps.Copy(realHeader, header)
}

// closeIfLast comes after any change to the real header, to which it may add.
//
// Before net/http sends a header it reads the rest of the body, unless the connection is to close. If the handler has given up
// on the body, that would hold up the answer for good.
func (w *response) closeIfLast() {
	x := w.x
	if !w.closing && overHTTP1(x.original) && (w.lastOnConn || x.body.givenUp() && !x.fullDuplex.Load()) {
		w.closing = true
		closeAfterReply(x.real)
	}
}

// abortWrite ends the call that is under way after the handler has returned, and reports whether there was one.
func (w *response) abortWrite() (aborted bool) {
	aborted = w.out.Shut(errFinished)
	if aborted {
		// If the writer has no deadlines there is only waiting: net/http allows no call after ServeHTTP.
		_ = w.expire(http.NewResponseController(w.x.real))
	}
	w.out.Join()
	return aborted
}

// finish passes on the rest after the handler has returned. It reports false if bytes are missing, in which case the
// response must not end as if it were whole.
func (w *response) finish() (whole bool) {
	if w.status == 0 {
		w.setRealHeader(w.header)
	}
	_ = w.drain() // net/http knows of the failure, and nobody else is left to tell.
	if w.status != 0 {
		w.copyTrailers()
	}
	return w.lost.Load() == nil
}

// copyTrailers passes on the only changes to the header that count once the response has begun.
func (w *response) copyTrailers() {
	for key, values := range w.header {
		if strings.HasPrefix(key, http.TrailerPrefix) {
			w.x.real.Header()[key] = values
		}
	}
	for _, declared := range w.inSnapshot("Trailer") {
		for key := range strings.SplitSeq(declared, ",") {
			key = http.CanonicalHeaderKey(strings.TrimSpace(key))
			if values, ok := w.header[key]; ok {
				w.x.real.Header()[key] = values
			} else {
				delete(w.x.real.Header(), key)
			}
		}
	}
}
