package async

import (
	"time"

	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// Handle is a plain callback that has been scheduled. A callback runs on the loop between tasks' steps. It may start
// tasks and set futures but cannot await, and its panic goes to the error handler.
type Handle struct{ handleBox }

type handleBox = opaque.Box[sched.Handle]

// Cancel keeps the callback from running, or from running again, and reports whether it did.
func (h *Handle) Cancel() bool { return opaque.Open(h).Cancel() }

// Err returns ErrClosed if the callback was refused by a closing loop or dropped at its close, an error if the call
// was a mistake, and otherwise nil.
func (h *Handle) Err() error { return opaque.Open(h).Err() }

// CallSoon has fn run after whatever is ready now. Once accepted it runs, during Close at the latest.
func (l *Loop) CallSoon(fn func()) *Handle {
	return opaque.Wrap[Handle](sched.Soon(l.core(), "async.Loop.CallSoon", fn))
}

// CallLater runs fn after d on l's clock.
func (l *Loop) CallLater(d time.Duration, fn func()) *Handle {
	return opaque.Wrap[Handle](sched.Later(l.core(), "async.Loop.CallLater", d, fn))
}

// CallAt runs fn at t on l's clock. Equal deadlines run in the order of the calls. A simulated loop refuses a t that
// comes from time.Now; see [Handle.Err].
func (l *Loop) CallAt(t time.Time, fn func()) *Handle {
	return opaque.Wrap[Handle](sched.At(l.core(), "async.Loop.CallAt", t, fn))
}

// AddReader runs fn on every turn that finds fd readable, hung up or in error, until the handle is cancelled, which must
// happen before fd is closed. A second reader of one descriptor is an error, and so is a regular file. A loop that
// watches no descriptors, such as a simulated one, gives errors.ErrUnsupported.
//
// So does any loop on Windows. On macOS, poll(2) does not support devices, and AddReader refuses those that it rejects.
func (l *Loop) AddReader(fd uintptr, fn func()) (*Handle, error) {
	h, err := sched.AddFD(l.core(), "async.Loop.AddReader", fd, fn, loopimpl.Descriptors.AddReader)
	return opaque.Wrap[Handle](h), err
}

// AddWriter is AddReader for a descriptor that turns writable.
func (l *Loop) AddWriter(fd uintptr, fn func()) (*Handle, error) {
	h, err := sched.AddFD(l.core(), "async.Loop.AddWriter", fd, fn, loopimpl.Descriptors.AddWriter)
	return opaque.Wrap[Handle](h), err
}
