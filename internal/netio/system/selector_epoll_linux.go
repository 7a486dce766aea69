//go:build !aio_poll

package system

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/turn"
)

// Selector is an epoll instance. It belongs to its loop.
type Selector struct {
	core       *turn.Core
	epoll      int
	notifier   notifier
	entries    []*Entry          // by descriptor
	generation int32             // It tells an entry from an earlier one with the same descriptor number.
	events     []unix.EpollEvent // It has room for every descriptor; see poll.
	busyPolls  int               // how many polls there have been since the last wait
	emptyPolls int               // how many waits in a row have not been spared by a poll; see Idle
}

// NewSelector returns an empty selector for the loop that core is of.
func NewSelector(core *turn.Core) (*Selector, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	s := &Selector{core: core, epoll: epoll, events: make([]unix.EpollEvent, 64)}
	if err := s.notifier.init(epoll, core.Wake); err != nil {
		return nil, errors.Join(err, unix.Close(epoll))
	}
	return s, nil
}

// AddLevel registers fd as level-triggered: each poll calls h for as long as fd is ready for interest.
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
		s.core.Polls.AddDescriptors(1)
	}
	s.entries[e.fd] = e
	if n := s.core.Polls.Descriptors(); n > len(s.events) {
		s.events = make([]unix.EpollEvent, 2*n)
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
	s.core.Polls.AddDescriptors(-1)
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

// Poll implements turn.Idler. It makes no system call while the loop's PollSchedule allows that and no event is known of.
func (s *Selector) Poll() error {
	if !s.notifier.hasNews() && s.core.SkipPoll() {
		return nil
	}
	return s.poll()
}

// Idle implements turn.Idler. The loop waits on a channel, and the notifier wakes it when there are events. Blocking in
// epoll_wait would keep the processor from other goroutines, and make each post a system call.
func (s *Selector) Idle(limit time.Duration) error {
	if s.core.Polls.Descriptors() == 0 {
		s.notifier.stop() // With a goroutine in Go's poller, synctest's clock and the deadlock detector would not work.
	} else {
		if s.pollsBeforeWaiting() {
			if err := s.poll(); err != nil || s.core.Ready() > 0 {
				s.emptyPolls = 0
				return err
			}
		}
		if err := s.notifier.switchOn(); err != nil {
			return err
		}
	}
	s.busyPolls = 0
	s.core.Sleep(limit)
	return s.Poll()
}

// pollsBeforeWaiting reports whether to look for events without the notifier. That is the quicker way if there are some, as on a
// server that is saturated, and a wasted system call if not. So the loop seldom tries after it has found none several times.
func (s *Selector) pollsBeforeWaiting() bool {
	const patience, retryEvery = 4, 16
	if s.core.Polls.Watched() { // The notifier does not tell of a level-triggered descriptor that has stayed ready.
		return true
	}
	if !s.core.Polls.Required() {
		return false
	}
	s.emptyPolls++
	return s.emptyPolls <= patience || s.emptyPolls%retryEvery == 0
}

// poll calls the handlers of the ready descriptors.
//
// It reports every one, and each once. The loop fires its due timers next, and a read that was left for a later call would time
// out although its data had come.
func (s *Selector) poll() error {
	const busyAfter = 8
	s.busyPolls++
	if s.busyPolls == busyAfter {
		if err := s.notifier.switchOff(); err != nil {
			return err
		}
	}
	s.notifier.clearNews()
	var n uintptr
	errno := unix.EINTR
	for errno == unix.EINTR { // A call that cannot block need not tell Go's scheduler.
		n, _, errno = unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
			uintptr(s.epoll), uintptr(unsafe.Pointer(&s.events[0])), uintptr(len(s.events)), 0, 0, 0)
	}
	if errno != 0 {
		return os.NewSyscallError("epoll_wait", errno)
	}
	s.core.Polled()
	for i := range s.events[:n] {
		event := &s.events[i]
		if fd := int(event.Fd); fd < len(s.entries) && s.entries[fd] != nil && s.entries[fd].tag == event.Pad {
			s.entries[fd].handler.Ready(translate(event.Events))
		}
	}
	return nil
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

// Close frees the selector's own descriptors.
func (s *Selector) Close() error { return errors.Join(s.notifier.close(), unix.Close(s.epoll)) }
