package blocking

import (
	"io"

	"github.com/aio/aio/internal/sched"
)

// Writer is an io.Writer whose Write suspends a task. Concurrent calls take turns in order, and never interleave.
type Writer struct {
	gate
	op  string
	dst io.Writer

	buffer     []byte // the copy that a task's call writes
	unwatched  bool   // Nobody waits for the result of the last call.
	background bool   // The last call was started by Background.
	queued     bool   // A goroutine waits for its turn on behalf of Background.
	failure    error  // The error of an unwatched call stays, since bytes that were counted have been lost.
}

// Init readies the zero Writer. op names its Write in errors and snapshots.
func (w *Writer) Init(op string, dst io.Writer) { w.op, w.dst = op, dst }

// Write implements io.Writer. If it is interrupted it counts the piece that is under way, which goes on.
func (w *Writer) Write(p []byte) (int, error) {
	turn, err := w.Acquire(w.op)
	if err != nil {
		return 0, err
	}
	defer turn.Release()
	return turn.Write(p)
}

// Do is Turn.Do in a turn of its own.
func (w *Writer) Do(fn func() error) error {
	turn, err := w.Acquire(w.op)
	if err != nil {
		return err
	}
	defer turn.Release()
	return turn.Do(fn)
}

// Turn is a caller's exclusive use of a Writer. Whatever the Writer's calls touch, the holder may touch too, until one of
// its own calls is interrupted. Between its calls the holder has the Writer's mutex, so it must not block.
type Turn struct {
	w      *Writer
	op     string
	caller Caller
	begun  bool
}

// Acquire waits for the turn, and for the call that is under way. If it need not wait it is not an awaiting call: it does
// not yield, and it works under a scope that has ended. Unless it fails, the caller calls Release.
func (w *Writer) Acquire(op string) (Turn, error) {
	t := Turn{w: w, op: op}
	w.mu.Lock()
	if err := t.acquire(); err != nil {
		w.mu.Unlock()
		return t, err
	}
	return t, nil
}

func (t *Turn) acquire() error {
	w := t.w
	if w.closed == nil && (w.taken || w.busy) {
		if err := t.begin(); err != nil {
			return err
		}
	}
	if err := w.acquire(t.caller); err != nil {
		return err
	}
	err := w.awaitIdle(t.caller)
	if err == nil {
		if w.unwatched {
			w.unwatched, w.background, w.failure = false, false, w.err
		}
		err = w.failure
	}
	if err != nil {
		w.release()
	}
	return err
}

// Release ends the turn.
func (t *Turn) Release() {
	t.w.release()
	t.w.mu.Unlock()
}

// begin makes the turn an awaiting call, and checks that it may go on. It releases the mutex meanwhile, since Begin may
// yield and a ctx is the user's code.
func (t *Turn) begin() (err error) {
	t.w.mu.Unlock()
	if !t.begun {
		t.caller, err = Begin(t.op)
		t.begun = err == nil
	}
	if err == nil {
		err = t.w.interruption(t.caller)
	}
	t.w.mu.Lock()
	if t.w.closed != nil {
		return t.w.closed
	}
	return err
}

// Write is Writer.Write within the turn.
func (t *Turn) Write(p []byte) (total int, _ error) {
	w := t.w
	for {
		if err := t.begin(); err != nil {
			return total, err
		}
		piece := p[total:]
		if t.caller.fiber != nil {
			w.buffer = append(w.buffer[:0], piece[:min(len(piece), maxPiece)]...)
			piece = w.buffer
		}
		err := t.run(func() (int, error) { return writeAll(w.dst, piece) })
		if err != nil {
			return total + len(piece), err
		}
		total += w.n
		if w.err != nil || total == len(p) {
			return total, w.err
		}
	}
}

// WriteInPlace is Write for a destination whose writes abort can end promptly. A task's large write then needs no copies and
// only one goroutine. If it is interrupted, WriteInPlace calls abort and waits until the destination has let go of p.
func (t *Turn) WriteInPlace(p []byte, abort func()) (int, error) {
	if len(p) <= maxPiece {
		return t.Write(p)
	}
	if err := t.begin(); err != nil {
		return 0, err
	}
	w := t.w
	err := t.run(func() (int, error) { return writeAll(w.dst, p) })
	if err == nil {
		return w.n, w.err
	}
	w.mu.Unlock()
	abort()
	w.mu.Lock()
	w.awaitReturn(t.caller)
	return w.n, err
}

func writeAll(dst io.Writer, p []byte) (int, error) {
	n, err := dst.Write(p)
	if n < len(p) && err == nil {
		err = io.ErrShortWrite
	}
	return n, err
}

// Do makes some other call that must not overlap a write, such as a flush. If it is interrupted, fn goes on.
func (t *Turn) Do(fn func() error) error {
	if err := t.begin(); err != nil {
		return err
	}
	if err := t.run(func() (int, error) { return 0, fn() }); err != nil {
		return err
	}
	return t.w.err
}

func (t *Turn) run(call func() (int, error)) error {
	err := t.w.run(t.caller, call)
	t.w.unwatched = err != nil
	return err
}

// Background has fn run on a goroutine of its own when its turn comes, and does not wait. A call that fn would only repeat
// is left out. prepare runs first, as the holder of the turn. A panic in fn is reported to l. Background returns the error
// of an earlier call that nobody waited for.
func (w *Writer) Background(l *sched.Loop, prepare func(), fn func() error) error {
	start := func() {
		prepare()
		w.busy, w.unwatched, w.background = true, true, true
		go protect(l, func() (int, error) { return 0, fn() }, w.finish)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed != nil:
		return w.closed
	case w.queued || w.busy && w.background:
		return nil
	case w.taken || w.busy:
		w.queued = true
		go w.queueBackground(start)
		return nil
	}
	t := Turn{w: w}
	if err := t.acquire(); err != nil {
		return err
	}
	start()
	w.release()
	return nil
}

func (w *Writer) queueBackground(start func()) {
	// A failure stays, so the next caller sees it.
	if turn, err := w.Acquire(w.op); err == nil {
		defer turn.Release()
		w.queued = false
		start()
	}
}

// Shut makes the callers that wait, and all later ones, fail with err. It reports whether a call is still under way, other
// than one that Background started.
func (w *Writer) Shut(err error) (busy bool) {
	// Nothing changes w.background once the gate is shut.
	return w.gate.Shut(err) && !w.background
}
