package blocking

import (
	"errors"
	"io"
	"os"
)

// maxPiece is the most that one call reads or writes for a task. The largest UDP datagram fits.
const maxPiece = 64 << 10

// Reader is an io.Reader whose Read suspends a task. What an interrupted Read receives later goes to the next.
type Reader struct {
	gate
	op    string
	src   io.Reader
	ahead int

	buffer  []byte // what a task's call reads into
	started bool   // A task's call has been started, and nobody has collected its result.
	rest    []byte // the part of buffer that has been collected and not returned
	restErr error  // the error that came with rest
}

// Init readies the zero Reader. op names its Read in errors and snapshots.
func (r *Reader) Init(op string, src io.Reader) { r.op, r.src = op, src }

// InitBody is Init for the body of a message, which nobody else reads and whose io.EOF is final. A task's call asks for at
// least ahead bytes, which saves small reads a goroutine each.
func (r *Reader) InitBody(op string, src io.Reader, ahead int) {
	r.op, r.src, r.ahead = op, src, max(ahead, 1)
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
		err = r.fill(c, len(p))
	}
	if err != nil {
		return 0, err
	}
	r.started, r.rest, r.restErr = false, r.buffer[:max(r.n, 0)], r.err
	return r.take(p)
}

func (r *Reader) fill(c Caller, size int) error {
	size = min(max(size, r.ahead), maxPiece)
	if cap(r.buffer) < size {
		r.buffer = make([]byte, size)
	}
	buffer := r.buffer[:size]
	r.started = true
	return r.run(c, func() (int, error) { return r.src.Read(buffer) })
}

// take returns what has been collected. Its error goes with its last byte.
func (r *Reader) take(p []byte) (int, error) {
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	if len(r.rest) > 0 {
		return n, nil
	}
	err := r.restErr
	if err != io.EOF || r.ahead == 0 { //nolint:errorlint // io.Reader promises a bare io.EOF.
		r.restErr = nil
	}
	return n, err
}
