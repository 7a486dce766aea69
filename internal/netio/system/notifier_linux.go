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

// notifier says when an epoll instance has new events. Its goroutine is parked on the epoll descriptor through Go's own poller,
// which is edge-triggered, and never collects an event.
type notifier struct {
	file    *os.File
	raw     syscall.RawConn
	wake    func()
	news    atomic.Bool
	stopped chan struct{} // It is closed when the goroutine has ended, and is nil unless there is one.
}

// init makes the zero notifier own epoll.
func (n *notifier) init(epoll int, wake func()) (err error) {
	if err := unix.SetNonblock(epoll, true); err != nil { // Only then does package os hand a descriptor to the poller.
		return errors.Join(os.NewSyscallError("fcntl", err), unix.Close(epoll))
	}
	n.file, n.wake = os.NewFile(uintptr(epoll), "epoll"), wake
	n.raw, err = n.file.SyscallConn()
	if err == nil {
		err = n.file.SetReadDeadline(time.Time{}) // This fails if the poller has refused the descriptor.
	}
	if err != nil {
		return errors.Join(err, n.file.Close())
	}
	return nil
}

// start starts the goroutine, unless it runs. It tells of news at first, since it cannot know what has come before.
func (n *notifier) start() {
	if n.stopped != nil {
		return
	}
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
