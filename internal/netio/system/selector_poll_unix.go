//go:build unix && (!linux || aio_poll)

package system

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/turn"
)

const (
	// maxPolled is macOS's OPEN_MAX. Its poll fails as a whole if it is given more descriptors.
	maxPolled = 10_240
	// limited says whether maxPolled applies. It does on Linux too, where this back end stands in for macOS in tests.
	limited = runtime.GOOS == "darwin" || runtime.GOOS == "ios" || runtime.GOOS == "linux"
)

var errFull = fmt.Errorf("%w (%d); spread them over several loops", ErrFull, maxPolled-1)

// Selector is a poll(2) set with a pipe to wake it. It belongs to its loop, but any goroutine may call Wake.
type Selector struct {
	wake    [2]int
	core    *turn.Core
	polled  []unix.PollFd // the pipe, then one for each entry that has an interest
	entries []*Entry      // in step with polled; an entry's tag is its position, or 0 if it has none
}

// NewSelector returns an empty selector for the loop that core is of.
func NewSelector(core *turn.Core) (*Selector, error) {
	s := &Selector{core: core, entries: []*Entry{nil}}
	// Not every system has pipe2. The lock keeps a fork from coming between the pipe and its flag.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(s.wake[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	for _, fd := range s.wake {
		unix.CloseOnExec(fd)
		if err := unix.SetNonblock(fd, true); err != nil {
			return nil, errors.Join(os.NewSyscallError("fcntl", err), s.Close())
		}
	}
	s.polled = []unix.PollFd{{Fd: int32(s.wake[0]), Events: unix.POLLIN}}
	return s, nil
}

// AddLevel registers fd as level-triggered: each poll calls h for as long as fd is ready for interest.
func (s *Selector) AddLevel(fd int, interest Events, h Handler) (*Entry, error) {
	if err := refuseAlwaysReady(fd); err != nil {
		return nil, err
	}
	e := &Entry{handler: h, fd: fd}
	if err := s.SetInterest(e, interest); err != nil {
		return nil, err
	}
	s.core.Polls.AddDescriptors(1)
	return e, nil
}

// refuseAlwaysReady refuses, as epoll does, the files that poll would call ready for ever.
func refuseAlwaysReady(fd int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return os.NewSyscallError("fstat", err)
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG, unix.S_IFDIR, unix.S_IFBLK:
		return os.NewSyscallError("poll", unix.EPERM)
	case unix.S_IFCHR:
		for _, path := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/urandom"} {
			var device unix.Stat_t
			if unix.Stat(path, &device) == nil && device.Rdev == stat.Rdev {
				return os.NewSyscallError("poll", unix.EPERM)
			}
		}
	}
	return nil
}

// AddEdge registers fd as edge-triggered, until it is closed. When a call on fd would block, call Arm; h is then called
// when that call is worth another try.
func (s *Selector) AddEdge(fd int, h Handler) (*Entry, error) {
	s.core.Polls.AddDescriptors(1)
	return &Entry{handler: h, fd: fd, edge: true}, nil
}

// Arm asks for the next event of an AddEdge entry.
func (s *Selector) Arm(e *Entry, interest Events) error { return s.request(e, e.interest|interest) }

// Disarm undoes Arm, so that a descriptor on which nobody waits any more is not polled.
func (s *Selector) Disarm(e *Entry, interest Events) { s.update(e, e.interest&^interest) }

// SetInterest changes what an AddLevel entry waits for.
func (s *Selector) SetInterest(e *Entry, interest Events) error {
	// POLLNVAL for an open descriptor means that poll does not support it. On macOS that holds for devices.
	probe := []unix.PollFd{pollFd(e.fd, interest&^e.interest)}
	if _, err := poll(probe, 0); err != nil {
		return err
	}
	if probe[0].Events != 0 && probe[0].Revents&unix.POLLNVAL != 0 {
		return os.NewSyscallError("poll", unix.ENOTSUP)
	}
	return s.request(e, interest)
}

// request is update, unless e would be one descriptor too many.
func (s *Selector) request(e *Entry, interest Events) error {
	if limited && e.tag == 0 && len(s.polled) >= maxPolled {
		return errFull
	}
	s.update(e, interest)
	return nil
}

// update keeps e in the set only while it has an interest. Otherwise it would count against the limit, cost time in each
// turn, and spin the loop with a hang-up, which poll reports unasked.
func (s *Selector) update(e *Entry, interest Events) {
	e.interest = interest
	switch {
	case interest != 0 && e.tag != 0:
		s.polled[e.tag] = pollFd(e.fd, interest)
	case interest != 0:
		e.tag = int32(len(s.entries))
		s.entries, s.polled = append(s.entries, e), append(s.polled, pollFd(e.fd, interest))
	case e.tag != 0:
		last := len(s.entries) - 1
		s.entries[last].tag = e.tag
		s.entries[e.tag], s.polled[e.tag] = s.entries[last], s.polled[last]
		s.entries[last], e.tag = nil, 0
		s.entries, s.polled = s.entries[:last], s.polled[:last]
	}
}

func pollFd(fd int, interest Events) unix.PollFd {
	p := unix.PollFd{Fd: int32(fd)}
	if interest&Readable != 0 {
		p.Events |= unix.POLLIN
	}
	if interest&Writable != 0 {
		p.Events |= unix.POLLOUT
	}
	return p
}

// Remove ends a registration. Call it once, before closing the descriptor.
func (s *Selector) Remove(e *Entry) {
	s.update(e, 0)
	s.core.Polls.AddDescriptors(-1)
}

// Poll implements turn.Idler.
func (s *Selector) Poll() error { return s.wait(0) }

// Idle implements turn.Idler. Go's poller cannot wait for a set of descriptors on the loop's behalf, so the loop blocks in poll.
func (s *Selector) Idle(limit time.Duration) error {
	if s.core.Polls.Descriptors() == 0 {
		s.core.Sleep(limit)
		return nil
	}
	// A goroutine that the loop has woken is next in line for the loop's processor, which a system call does not give up.
	// Another processor would take it only after some 50 µs, which is many times a whole round trip to a worker.
	runtime.Gosched()
	if !s.core.Inbox.Sleep(s) {
		return s.wait(0)
	}
	defer s.core.Inbox.Awake()
	return s.wait(limit)
}

// wait calls the handlers of ready descriptors, blocking for at most timeout if there is none. It may return early.
func (s *Selector) wait(timeout time.Duration) error {
	n, err := poll(s.polled, timeout)
	s.core.Polled()
	if n <= 0 {
		return err
	}
	if s.polled[0].Revents != 0 {
		var drained [64]byte
		_, _ = unix.Read(s.wake[0], drained[:]) // Any bytes that are left end the next wait.
	}
	for i := 1; i < len(s.polled); {
		if s.polled[i].Revents == 0 {
			i++
		} else {
			s.dispatch(s.entries[i]) // This clears position i, or moves the last entry there.
		}
	}
	return nil
}

// poll looks once more after a signal, because the loop fires its due timers next and ready descriptors come before those.
func poll(set []unix.PollFd, timeout time.Duration) (int, error) {
	n, err := unix.Poll(set, milliseconds(timeout))
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Poll(set, 0)
	}
	return n, os.NewSyscallError("poll", err)
}

func (s *Selector) dispatch(e *Entry) {
	flags, events := s.polled[e.tag].Revents, Events(0)
	s.polled[e.tag].Revents = 0
	if flags&unix.POLLIN != 0 {
		events |= Readable
	}
	if flags&unix.POLLOUT != 0 {
		events |= Writable
	}
	if flags&(unix.POLLHUP|unix.POLLERR|unix.POLLNVAL) != 0 {
		events |= Readable | Writable | Unusual
	}
	// A descriptor that has been closed or revoked is reported one last time, so that its handler meets the error.
	if e.edge || flags&unix.POLLNVAL != 0 {
		s.update(e, e.interest&^events)
	}
	e.handler.Ready(events)
}

// Wake ends the current wait, or the next.
func (s *Selector) Wake() {
	_, _ = unix.Write(s.wake[1], []byte{0}) // If the pipe is full, the wait ends all the same.
}

// Close frees the selector's own descriptors.
func (s *Selector) Close() error { return errors.Join(unix.Close(s.wake[0]), unix.Close(s.wake[1])) }

// milliseconds rounds a timeout up, since waking early would mean spinning. The caller waits again if it is cut short.
func milliseconds(timeout time.Duration) int {
	if timeout >= math.MaxInt32*time.Millisecond {
		return math.MaxInt32
	}
	return int((timeout + time.Millisecond - 1) / time.Millisecond)
}
