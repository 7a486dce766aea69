//go:build unix && !aix && !aio_portable

package system

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// descriptor is a non-blocking descriptor that stays in the selector for its life.
type descriptor struct {
	tracked
	fd       int
	selector *Selector
	entry    *Entry

	// ready has Readable or Writable while a system call in that direction may succeed. Unusual is never cleared.
	ready Events

	readable, writable turn.Callback

	closeMu sync.Mutex // It keeps Release from touching a number that Close has freed.
	closed  bool
}

// detach takes the descriptor of one of Go's files away from Go's poller, and closes the file.
func detach(file io.Closer) (fd int, err error) {
	defer file.Close()
	return duplicate(file)
}

// duplicate returns a close-on-exec copy of the descriptor of one of Go's files.
func duplicate(file io.Closer) (fd int, err error) {
	raw, err := file.(syscall.Conn).SyscallConn()
	if err != nil {
		return -1, cause(err)
	}
	controlErr := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	if controlErr != nil {
		return -1, cause(controlErr)
	}
	return fd, os.NewSyscallError("fcntl", err)
}

// register adds fd to the selector and to the open sockets. If that fails, it closes fd.
func (d *descriptor) register(n *Network, self netcap.Socket, fd int, local net.Addr) (err error) {
	d.selector, err = n.Selector()
	if err == nil {
		d.entry, err = d.selector.AddEdge(fd, d)
	}
	if err != nil {
		return errors.Join(err, unix.Close(fd))
	}
	// Readable is not set, because the selector also reports input that came before the registration.
	d.fd, d.ready = fd, Writable
	d.track(n, self, local)
	d.requirePoll()
	return nil
}

// requirePoll goes with each call that can make a socket ready. That may be one of this loop's own, and its task then runs
// in the next turn.
func (d *descriptor) requirePoll() { d.network.Core.Polls.Require() }

func (d *descriptor) Observe(readable, writable turn.Callback) {
	d.readable, d.writable = readable, writable
}

// Ready wakes the waiting tasks during the poll, so that they run in the same turn and a request costs one poll.
func (d *descriptor) Ready(events Events) {
	d.ready |= events
	if events&Readable != 0 {
		d.readable.Run()
	}
	if events&Writable != 0 {
		d.writable.Run()
	}
}

// pending records that a call on side would block, and asks the selector to report when it no longer would.
func (d *descriptor) pending(side Events) error {
	if err := d.selector.Arm(d.entry, side); err != nil {
		d.ready |= side // No event will say when the next call is worth a try.
		return err
	}
	d.ready &^= side
	return netcap.ErrPending
}

// AbortRead implements netcap.ReadAborter.
func (d *descriptor) AbortRead() { d.selector.Disarm(d.entry, Readable) }

// failure turns the error of a system call into the outcome of an operation. It is nil if the call is to be repeated.
func (d *descriptor) failure(call string, side Events, err error) error {
	switch err {
	case unix.EINTR: //nolint:errorlint // A bare errno.
		return nil
	case unix.EAGAIN:
		return d.pending(side)
	}
	return os.NewSyscallError(call, err)
}

func (d *descriptor) Close() error {
	if !d.untrack() {
		return nil
	}
	d.selector.Remove(d.entry)
	d.requirePoll()
	d.closeMu.Lock()
	defer d.closeMu.Unlock()
	d.closed = true
	return os.NewSyscallError("close", unix.Close(d.fd))
}

func (*descriptor) Backend() netcap.Backend { return netcap.Readiness }

// Release implements netcap.Releaser.
func (d *descriptor) Release() { d.whileOpen(replaceWithNull) }

func (d *descriptor) whileOpen(fn func(fd int)) {
	d.closeMu.Lock()
	defer d.closeMu.Unlock()
	if !d.closed {
		fn(d.fd)
	}
}

// replaceWithNull closes what fd refers to, but keeps the number taken: the loop may be about to use it. If descriptors have
// run out, it does nothing.
func replaceWithNull(fd int) {
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(null)
	syscall.ForkLock.RLock() // Dup2 clears the close-on-exec flag.
	defer syscall.ForkLock.RUnlock()
	_ = unix.Dup2(null, fd)
	unix.CloseOnExec(fd)
}
