//go:build unix && (!linux || aio_poll)

package selector

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Selector is a poll(2) set with a pipe to wake it. Only Wake may be called from another goroutine.
type Selector struct {
	wake    [2]int
	polled  []unix.PollFd // the pipe, then one for each entry
	entries []*Entry      // in step with polled; an entry's tag is its position
}

// New returns an empty selector.
func New() (*Selector, error) {
	s := &Selector{entries: []*Entry{nil}}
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

// Len returns the number of registered descriptors.
func (s *Selector) Len() int { return len(s.entries) - 1 }

// AddLevel registers fd so that h hears of interest for as long as it holds.
func (s *Selector) AddLevel(fd int, interest Events, h Handler) (*Entry, error) {
	// poll would call these ready for ever. Refuse them, as epoll does.
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFREG || kind == unix.S_IFDIR {
		return nil, os.NewSyscallError("poll", unix.EPERM)
	}
	return s.add(&Entry{handler: h, fd: fd, interest: interest}), nil
}

// AddEdge registers fd for its life. After a call on fd would have blocked, and Arm, h hears when to try again.
func (s *Selector) AddEdge(fd int, h Handler) (*Entry, error) {
	return s.add(&Entry{handler: h, fd: fd, edge: true}), nil
}

// Arm asks for the next event of an AddEdge entry.
func (s *Selector) Arm(e *Entry, interest Events) { s.update(e, e.interest|interest) }

func (s *Selector) add(e *Entry) *Entry {
	e.tag = int32(len(s.entries))
	s.entries, s.polled = append(s.entries, e), append(s.polled, unix.PollFd{})
	s.update(e, e.interest)
	return e
}

// SetInterest changes what an AddLevel entry waits for.
func (s *Selector) SetInterest(e *Entry, interest Events) error {
	s.update(e, interest)
	return nil
}

func (s *Selector) update(e *Entry, interest Events) {
	e.interest = interest
	p := unix.PollFd{Fd: int32(e.fd)}
	if interest&Read != 0 {
		p.Events |= unix.POLLIN
	}
	if interest&Write != 0 {
		p.Events |= unix.POLLOUT
	}
	if p.Events == 0 {
		p.Fd = -1 // a hang-up is reported unasked, and would spin the loop
	}
	s.polled[e.tag] = p
}

// Remove ends a registration. Call it once, before closing the descriptor.
func (s *Selector) Remove(e *Entry) {
	last := len(s.entries) - 1
	s.entries[last].tag = e.tag
	s.entries[e.tag], s.polled[e.tag] = s.entries[last], s.polled[last]
	s.entries[last] = nil
	s.entries, s.polled = s.entries[:last], s.polled[:last]
}

// Wait calls the handlers of ready descriptors, blocking for at most timeout if there is none. It may return early.
func (s *Selector) Wait(timeout time.Duration) error {
	n, err := unix.Poll(s.polled, milliseconds(timeout))
	for errors.Is(err, unix.EINTR) { // The caller fires its due timers next, and ready descriptors come before those.
		n, err = unix.Poll(s.polled, 0)
	}
	if err != nil {
		return os.NewSyscallError("poll", err)
	} else if n <= 0 {
		return nil
	}
	if s.polled[0].Revents != 0 {
		var drained [64]byte
		_, _ = unix.Read(s.wake[0], drained[:]) // what is left wakes the next Wait
	}
	for i := 1; i < len(s.polled); i++ {
		if s.polled[i].Revents != 0 {
			s.dispatch(s.entries[i])
		}
	}
	return nil
}

func (s *Selector) dispatch(e *Entry) {
	flags, events := s.polled[e.tag].Revents, Events(0)
	if flags&unix.POLLNVAL != 0 { // closed behind our back: fall silent, as epoll does
		s.update(e, 0)
		return
	}
	if flags&unix.POLLIN != 0 {
		events |= Read
	}
	if flags&unix.POLLOUT != 0 {
		events |= Write
	}
	if flags&(unix.POLLHUP|unix.POLLERR) != 0 {
		events |= Read | Write | Unusual
	}
	if e.edge {
		s.update(e, e.interest&^events)
	}
	e.handler.Ready(events)
}

// Wake ends the current Wait, or the next.
func (s *Selector) Wake() {
	_, _ = unix.Write(s.wake[1], []byte{0}) // a full pipe wakes just as well
}

// Close frees the selector's own descriptors.
func (s *Selector) Close() error { return errors.Join(unix.Close(s.wake[0]), unix.Close(s.wake[1])) }
