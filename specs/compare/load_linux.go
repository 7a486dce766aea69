package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	loadConnections = 256
	messageSize     = 128
)

func init() { children["load"] = generateLoad }

func echoLoad(p *process) (reading, error) { return pacedEchoLoad(0)(p) }

// pacedEchoLoad sends a number of requests a second or, if that is zero, as many as the server takes.
func pacedEchoLoad(rate int) func(*process) (reading, error) {
	return func(p *process) (r reading, err error) {
		address, err := netip.ParseAddrPort(p.address)
		if err != nil {
			return r, err
		}
		cmd := self("load", fmt.Sprint("-time=", *sample), fmt.Sprint(address.Port()), fmt.Sprint(p.pid()), fmt.Sprint(rate))
		err = scan(cmd, pinnedTo(loadCore), &r.perOperation, &r.p99)
		return r, err
	}
}

// A load keeps at most one request under way on each connection, from one epoll loop, and checks every reply.
type load struct {
	epoll     int
	gap       time.Duration // between two requests
	clients   []client
	epoch     time.Time
	requests  uint64
	latencies []time.Duration
}

type client struct {
	fd      int
	request [messageSize]byte
	echoed  int
	sent    time.Duration
}

// generateLoad takes an echo server's port on loopback, its process and a rate, and prints a reading.
func generateLoad(args []string) error {
	if len(args) != 3 {
		return errors.New("the load needs a port, a process and a rate")
	}
	port, err1 := strconv.Atoi(args[0])
	pid, err2 := strconv.Atoi(args[1])
	epoll, err3 := unix.EpollCreate1(0)
	rate, err4 := strconv.Atoi(args[2])
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	l := &load{epoll: epoll, epoch: time.Now(), latencies: make([]time.Duration, 0, 1<<20)}
	if rate > 0 {
		l.gap = time.Second / time.Duration(rate)
	}
	for range loadConnections {
		if err := l.connect(port); err != nil {
			return fmt.Errorf("connecting: %w", err)
		}
	}
	if err := l.run(*sample / 2); err != nil { // accepting and growing stacks are no part of a request
		return err
	}
	before, err1 := cpuTime(pid)
	err2 = l.run(5 * *sample)
	after, err3 := cpuTime(pid)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	slices.Sort(l.latencies)
	fmt.Println(float64(after-before)/float64(len(l.latencies)), l.latencies[len(l.latencies)*99/100].Nanoseconds())
	return nil
}

func (l *load) connect(port int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	l.clients = append(l.clients, client{fd: fd})
	return errors.Join(
		unix.Connect(fd, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}),
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.SetNonblock(fd, true),
		unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(len(l.clients) - 1)}))
}

// run sends requests for d, and returns when each has its reply.
func (l *load) run(d time.Duration) error {
	l.latencies = l.latencies[:0]
	due := time.Since(l.epoch)
	end, idle := due+d, make(chan *client, len(l.clients))
	for i := range l.clients {
		idle <- &l.clients[i]
	}
	events, buffer := make([]unix.EpollEvent, len(l.clients)), make([]byte, 2*messageSize)
	sendDue := func(now time.Duration) (err error) {
		for ; err == nil && len(idle) > 0 && due <= now && now < end; due += l.gap {
			err = l.send(<-idle, now)
		}
		return err
	}
	for now := due; now < end || len(idle) < len(l.clients); now = time.Since(l.epoch) {
		if err := sendDue(now); err != nil {
			return err
		}
		// It polls, having a core to itself. If it slept, the server would be charged for waking it.
		n, err := unix.EpollWait(l.epoll, events, 0)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		} else if n <= 0 && now > end+10*time.Second {
			return fmt.Errorf("%d requests got no reply", len(l.clients)-len(idle))
		}
		for _, event := range events[:max(n, 0)] {
			c := &l.clients[event.Fd]
			if err := c.receive(buffer); err != nil {
				return err
			} else if c.echoed < messageSize {
				continue
			}
			now := time.Since(l.epoch)
			l.latencies = append(l.latencies, now-c.sent)
			idle <- c
			if err := sendDue(now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *load) send(c *client, now time.Duration) error {
	l.requests++
	for i := 0; i < messageSize; i += 8 {
		binary.LittleEndian.PutUint64(c.request[i:], l.requests<<8|uint64(i))
	}
	c.echoed, c.sent = 0, now
	if n, err := unix.Write(c.fd, c.request[:]); n != messageSize {
		return errors.Join(errors.New("a request was not sent whole"), err)
	}
	return nil
}

func (c *client) receive(buffer []byte) error {
	n, err := unix.Read(c.fd, buffer)
	switch {
	case n <= 0:
		return errors.Join(errors.New("the server dropped a connection"), err)
	case !bytes.HasPrefix(c.request[c.echoed:], buffer[:n]):
		return fmt.Errorf("the server echoed %x for %x", buffer[:n], c.request[c.echoed:])
	}
	c.echoed += n
	return nil
}
