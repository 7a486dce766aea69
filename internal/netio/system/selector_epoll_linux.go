//go:build !aio_poll

package system

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Selector is an epoll instance with an eventfd to wake it. Only Wake may be called from another goroutine.
type Selector struct {
	epoll, wake int
	entries     []*Entry // by descriptor
	registered  int
	generation  int32             // It tells an entry from an earlier one with the same descriptor number.
	events      []unix.EpollEvent // It has room for every descriptor; see Wait.
}

// NewSelector returns an empty selector.
func NewSelector() (*Selector, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("eventfd", err), unix.Close(epoll))
	}
	s := &Selector{epoll: epoll, wake: wake, events: make([]unix.EpollEvent, 64)}
	// The eventfd is edge-triggered, so every write is an event and its counter need never be read.
	if err := s.control(unix.EPOLL_CTL_ADD, &Entry{fd: wake, interest: Readable, edge: true}); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Len returns the number of registered descriptors.
func (s *Selector) Len() int { return s.registered }

// AddLevel registers fd as level-triggered: each Wait calls h for as long as fd is ready for interest.
func (s *Selector) AddLevel(fd int, interest Events, h Handler) (*Entry, error) {
	return s.add(&Entry{handler: h, fd: fd, interest: interest})
}

// AddEdge registers fd as edge-triggered, until it is closed. When a call on fd would block, call Arm; h is then called
// when that call is worth another try.
func (s *Selector) AddEdge(fd int, h Handler) (*Entry, error) {
	return s.add(&Entry{handler: h, fd: fd, interest: Readable | Writable, edge: true})
}

// Arm asks for the next event of an AddEdge entry. It does nothing, because epoll reports every edge.
func (s *Selector) Arm(*Entry, Events) error { return nil }

// Disarm undoes Arm, and so does nothing either.
func (s *Selector) Disarm(*Entry, Events) {}

func (s *Selector) add(e *Entry) (*Entry, error) {
	s.generation++
	e.tag = s.generation
	if err := s.control(unix.EPOLL_CTL_ADD, e); err != nil {
		return nil, err
	}
	if missing := e.fd + 1 - len(s.entries); missing > 0 {
		s.entries = append(s.entries, make([]*Entry, missing)...)
	}
	if s.entries[e.fd] == nil { // An old entry is left if its descriptor was closed without Remove.
		s.registered++
	}
	s.entries[e.fd] = e
	if s.registered >= len(s.events) { // The eventfd needs a place too.
		s.events = make([]unix.EpollEvent, 2*s.registered)
	}
	return e, nil
}

// SetInterest changes what an AddLevel entry waits for.
func (s *Selector) SetInterest(e *Entry, interest Events) error {
	if s.entries[e.fd] != e {
		return os.NewSyscallError("epoll_ctl", unix.EBADF)
	}
	e.interest = interest
	return s.control(unix.EPOLL_CTL_MOD, e)
}

// Remove ends a registration. Call it before closing: a duplicate of the descriptor would keep the events coming.
func (s *Selector) Remove(e *Entry) {
	if s.entries[e.fd] != e {
		return
	}
	s.entries[e.fd] = nil
	s.registered--
	_ = s.control(unix.EPOLL_CTL_DEL, e) // This fails only if the descriptor is already closed.
}

func (s *Selector) control(op int, e *Entry) error {
	event := unix.EpollEvent{Fd: int32(e.fd), Pad: e.tag}
	if e.interest&Readable != 0 {
		event.Events |= unix.EPOLLIN
	}
	if e.interest&Writable != 0 {
		event.Events |= unix.EPOLLOUT
	}
	if e.edge {
		event.Events |= unix.EPOLLET | unix.EPOLLRDHUP | unix.EPOLLPRI
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(s.epoll, op, e.fd, &event))
}

// Wait calls the handlers of ready descriptors, blocking for at most timeout if there is none. It may return early.
//
// It reports every ready descriptor, and each once. The caller fires its due timers next, and a read that was left for a
// later call would time out although its data had come.
func (s *Selector) Wait(timeout time.Duration) error {
	n, err := s.poll(timeout)
	for errors.Is(err, unix.EINTR) { // Any amount of time may have passed, as when the process was stopped.
		n, err = s.poll(0)
	}
	if err != nil {
		return os.NewSyscallError("epoll_wait", err)
	}
	for i := range s.events[:n] {
		event := &s.events[i]
		if fd := int(event.Fd); fd < len(s.entries) && s.entries[fd] != nil && s.entries[fd].tag == event.Pad {
			s.entries[fd].handler.Ready(translate(event.Events))
		}
	}
	return nil
}

func (s *Selector) poll(timeout time.Duration) (int, error) {
	if timeout > 0 {
		// Parking on the epoll descriptor through Go's own poller would free the processor sooner, but costs a server
		// more time for each request; see docs/performance.md.
		return unix.EpollWait(s.epoll, s.events, milliseconds(timeout))
	}
	// A call that cannot block need not tell Go's scheduler.
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
		uintptr(s.epoll), uintptr(unsafe.Pointer(&s.events[0])), uintptr(len(s.events)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func translate(flags uint32) (events Events) {
	if flags&unix.EPOLLIN != 0 {
		events |= Readable
	}
	if flags&unix.EPOLLOUT != 0 {
		events |= Writable
	}
	if flags&(unix.EPOLLRDHUP|unix.EPOLLPRI) != 0 {
		events |= Readable | Unusual
	}
	if flags&(unix.EPOLLHUP|unix.EPOLLERR) != 0 {
		events |= Readable | Writable | Unusual
	}
	return events
}

// Wake ends the current Wait, or the next.
func (s *Selector) Wake() {
	one := uint64(1)
	_, _ = unix.Write(s.wake, (*[8]byte)(unsafe.Pointer(&one))[:]) // This fails only after 2^64 wake-ups.
}

// Close frees the selector's own descriptors.
func (s *Selector) Close() error { return errors.Join(unix.Close(s.wake), unix.Close(s.epoll)) }
