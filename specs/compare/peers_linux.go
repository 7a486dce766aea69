package main

import (
	"errors"
	"fmt"
	"net"
	"unsafe"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"
)

// bufferSize is what examples/echo starts with, and keeps under this load.
const bufferSize = 512

func init() {
	children["serve-net"] = serveNet
	children["serve-gnet"] = serveGnet
	children["serve-epoll"] = serveEpoll
}

// serveNet reads and writes itself: io.Copy would splice through a pipe, which costs more for small messages.
func serveNet([]string) error {
	l, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	fmt.Println("listening on", l.Addr())
	for {
		c, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer c.Close()
			buffer := make([]byte, bufferSize)
			for {
				n, err := c.Read(buffer)
				if err != nil {
					return
				}
				if _, err := c.Write(buffer[:n]); err != nil {
					return
				}
			}
		}()
	}
}

type gnetEcho struct {
	gnet.BuiltinEventEngine
	address string
}

func (e *gnetEcho) OnBoot(gnet.Engine) gnet.Action {
	fmt.Println("listening on", e.address)
	return gnet.None
}

func (*gnetEcho) OnTraffic(c gnet.Conn) gnet.Action {
	data, _ := c.Next(-1)
	if _, err := c.Write(data); err != nil {
		return gnet.Close
	}
	return gnet.None
}

func serveGnet([]string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	return gnet.Run(&gnetEcho{address: address}, "tcp://"+address)
}

// serveEpoll is the floor: a read and a write for each request, and a wait for each batch. It keeps no state, so it
// drops a client that lets its replies back up. Its system calls are raw, to cost what they would in C.
func serveEpoll([]string) error {
	listener, err1 := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	epoll, err2 := unix.EpollCreate1(0)
	watch := func(fd int) error {
		return unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
	}
	if err := errors.Join(err1, err2,
		unix.SetsockoptInt(listener, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1), // connections inherit it
		unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
		unix.Listen(listener, unix.SOMAXCONN),
		watch(listener)); err != nil {
		return err
	}
	bound, err := unix.Getsockname(listener)
	if err != nil {
		return err
	}
	fmt.Printf("listening on 127.0.0.1:%d\n", bound.(*unix.SockaddrInet4).Port)
	events, buffer := make([]unix.EpollEvent, 1024), make([]byte, bufferSize)
	for {
		const forever = ^uintptr(0)
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll),
			uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), forever, 0, 0)
		if errno == unix.EINTR {
			continue
		} else if errno != 0 {
			return errno
		}
		for _, event := range events[:n] {
			if fd := int(event.Fd); fd != listener {
				echoOnce(fd, buffer)
			} else if fd, _, err := unix.Accept4(listener, unix.SOCK_NONBLOCK); err == nil {
				if err := watch(fd); err != nil {
					return err
				}
			}
		}
	}
}

func echoOnce(fd int, buffer []byte) {
	if n := transfer(unix.SYS_READ, fd, buffer); n <= 0 || transfer(unix.SYS_WRITE, fd, buffer[:n]) != n {
		_ = unix.Close(fd)
	}
}

// transfer returns -1 for an error.
func transfer(call uintptr, fd int, p []byte) int {
	n, _, _ := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	return int(n)
}
