//go:build !aio_poll

package system

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// notifier says when an epoll instance has new events. Its goroutine is parked through Go's own poller, which is edge-triggered,
// and never collects an event.
//
// What that poller watches is a second epoll instance, which holds only the first. The loop switches that off while it is busy.
// Otherwise each event would wake a thread for nothing, which adds a fifth to the time of a request.
type notifier struct {
	watched int // the loop's instance
	gate    int // the second one
	on      bool

	file    *os.File // It owns gate.
	raw     syscall.RawConn
	wake    func()
	news    atomic.Bool
	stopped chan struct{} // It is closed when the goroutine has ended, and is nil unless there is one.
}

// init readies the zero notifier, which is off.
func (n *notifier) init(watched int, wake func()) (err error) {
	n.watched, n.wake = watched, wake
	n.gate, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	if err := unix.SetNonblock(n.gate, true); err != nil { // Only then does package os hand a descriptor to the poller.
		return errors.Join(os.NewSyscallError("fcntl", err), unix.Close(n.gate))
	}
	n.file = os.NewFile(uintptr(n.gate), "epoll")
	n.raw, err = n.file.SyscallConn()
	// Setting a deadline fails if the poller has refused the descriptor.
	if err := errors.Join(err, n.file.SetReadDeadline(time.Time{}), n.control(unix.EPOLL_CTL_ADD, 0)); err != nil {
		return errors.Join(err, n.file.Close())
	}
	return nil
}

func (n *notifier) control(op int, events uint32) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(n.gate, op, n.watched, &unix.EpollEvent{Events: events}))
}

// switchOn has the notifier tell of new events, and of those that have come while it was off.
func (n *notifier) switchOn() error {
	if n.stopped == nil {
		n.start()
	}
	if n.on {
		return nil
	}
	n.on = true
	return n.control(unix.EPOLL_CTL_MOD, unix.EPOLLIN)
}

func (n *notifier) switchOff() error {
	if !n.on {
		return nil
	}
	n.on = false
	return n.control(unix.EPOLL_CTL_MOD, 0)
}

// start starts the goroutine. It tells of news at first, since it cannot know what has come before.
func (n *notifier) start() {
	stopped := make(chan struct{})
	n.stopped = stopped
	go func() {
		defer close(stopped)
		_ = n.raw.Read(func(uintptr) bool { // Only stop ends this.
			if !n.news.Swap(true) {
				n.wake()
			}
			return false
		})
	}()
}

// stop ends the goroutine, if there is one.
func (n *notifier) stop() {
	if n.stopped == nil {
		return
	}
	_ = n.file.SetReadDeadline(time.Unix(1, 0)) // init has seen this work.
	<-n.stopped
	_ = n.file.SetReadDeadline(time.Time{})
	n.stopped = nil
}

func (n *notifier) hasNews() bool { return n.news.Load() }

// clearNews comes before a poll.
func (n *notifier) clearNews() {
	if n.news.Load() {
		n.news.Store(false)
	}
}

func (n *notifier) close() error {
	n.stop()
	return n.file.Close()
}
