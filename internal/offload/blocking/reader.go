package blocking

import (
	"errors"
	"io"
	"os"
	"sync"
)

const (
	// maxPiece is the most that one call reads or writes for a task. The largest UDP datagram fits.
	maxPiece = 64 << 10
	// firstAhead is how far a Reader of a stream first reads ahead.
	firstAhead = 4 << 10
)

// fullBuffers spares each large body an allocation of maxPiece bytes.
var fullBuffers = sync.Pool{New: func() any { return new([maxPiece]byte) }}

// Reader is an io.Reader whose Read suspends a task. What an interrupted Read receives later goes to the next.
type Reader struct {
	gate
	op       string
	src      io.Reader
	ahead    int  // the least that a task's call asks for; it grows while calls get all that they ask for
	finalEOF bool // src is not read again after io.EOF.

	buffer  []byte // what a task's call reads into
	started bool   // A task's call has been started, and nobody has collected its result.
	rest    []byte // the part of buffer that has been collected and not returned
	restErr error  // the error that came with rest
}

// Init readies the zero Reader. op names its Read in errors and snapshots. Each call asks src for what Read was asked for, as
// a source of datagrams requires.
func (r *Reader) Init(op string, src io.Reader) { r.op, r.src = op, src }

// InitStream is Init for a stream of bytes that nobody else reads. A task's call reads ahead, which saves small reads a
// goroutine each.
func (r *Reader) InitStream(op string, src io.Reader) { r.op, r.src, r.ahead = op, src, firstAhead }

// InitBody is InitStream for the body of a message, whose io.EOF is final. length is not positive if it is unknown.
func (r *Reader) InitBody(op string, src io.Reader, length int64) {
	r.InitStream(op, src)
	r.finalEOF = true
	if length > 0 && length < firstAhead {
		r.ahead = int(length)
	}
}

// Prefetch begins the first call of a Reader that nobody has yet been given, on behalf of c's task. The caller then has to call
// read, which may block.
func (r *Reader) Prefetch(c Caller) (read func()) {
	call := r.prepare(0)
	r.busy = true
	l := c.Loop()
	return func() { protect(l, call, r.finish) }
}

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	c, err := Begin(r.op)
	if err != nil {
		return 0, err
	}
	if err := r.interruption(c); err != nil {
		return 0, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.acquire(c); err != nil {
		return 0, err
	}
	defer r.release()

	// The deadline that an interrupted call has met may have been moved since. If not, a new call fails in the same way.
	if r.started && !r.busy && r.n == 0 && errors.Is(r.err, os.ErrDeadlineExceeded) {
		r.started = false
	}
	switch {
	case len(r.rest) > 0 || r.restErr != nil:
		return r.take(p)
	case len(p) == 0:
		return 0, nil
	case r.started:
		err = r.awaitIdle(c)
	case c.fiber == nil:
		r.runHere(func() (int, error) { return r.src.Read(p) })
		return r.n, r.err
	default:
		err = r.run(c, r.prepare(len(p)))
	}
	if err != nil {
		return 0, err
	}
	r.started, r.rest, r.restErr = false, r.buffer[:max(r.n, 0)], r.err
	if r.ahead > 0 && r.n == len(r.buffer) {
		r.ahead = min(4*r.n, maxPiece)
	}
	return r.take(p)
}

// prepare returns a task's call that reads about size bytes into the buffer.
func (r *Reader) prepare(size int) (call func() (int, error)) {
	switch size = min(max(size, r.ahead), maxPiece); {
	case size <= cap(r.buffer):
		r.buffer = r.buffer[:size]
	case size == maxPiece:
		r.buffer = fullBuffers.Get().(*[maxPiece]byte)[:]
	default:
		r.buffer = make([]byte, size)
	}
	r.started = true
	buffer := r.buffer
	return func() (int, error) { return r.src.Read(buffer) }
}

// take returns what has been collected. Its error goes with its last byte.
func (r *Reader) take(p []byte) (int, error) {
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	if len(r.rest) > 0 {
		return n, nil
	}
	err := r.restErr
	if err != io.EOF || !r.finalEOF { //nolint:errorlint // io.Reader promises a bare io.EOF.
		r.restErr = nil
	} else if cap(r.buffer) == maxPiece {
		fullBuffers.Put((*[maxPiece]byte)(r.buffer[:maxPiece]))
		r.buffer, r.rest = nil, nil
	}
	return n, err
}
