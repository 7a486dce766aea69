package netio

import (
	"net"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// PacketConn sends and receives datagrams.
type PacketConn struct {
	Socket
	packets netcap.PacketConn
}

// Init makes the zero PacketConn own raw. The caller is on l.
func (c *PacketConn) Init(l *sched.Loop, raw netcap.PacketConn) {
	c.packets = raw
	c.init(l, raw, func() int {
		if raw.AbortWriteTo() {
			return 1
		}
		return 0
	})
}

// ReadFrom behaves as net.PacketConn describes. It is an awaiting call, which errors and snapshots name op.
func (c *PacketConn) ReadFrom(op string, p []byte) (int, net.Addr, error) {
	f, err := sched.Begin(c.loop, op)
	if err != nil {
		return 0, nil, err
	}
	if f.Loop() != c.loop {
		return c.readByProxy(f, op, p)
	}
	return c.readInTask(f, op, p)
}

// readByProxy is apart from ReadFrom so that its results stay off the heap.
func (c *PacketConn) readByProxy(f *sched.Fiber, op string, p []byte) (n int, from net.Addr, _ error) {
	err := ByProxy(c.ReadRequest(op), f, func(f *sched.Fiber) error {
		count, sender, err := c.readInTask(f, op, p)
		if err == nil { // Otherwise the caller may have left, and be reading the results.
			n, from = count, sender
		}
		return err
	})
	return n, from, err
}

func (c *PacketConn) readInTask(f *sched.Fiber, op string, p []byte) (n int, from net.Addr, _ error) {
	err := c.retryRead(f, op, func() (err error) {
		n, from, err = c.packets.ReadFrom(p)
		return err
	})
	return n, from, err
}

// WriteTo sends p whole or not at all, as the awaiting call op.
func (c *PacketConn) WriteTo(op string, p []byte, to net.Addr) error {
	f, err := sched.Begin(c.loop, op)
	if err != nil {
		return err
	}
	if f.Loop() != c.loop {
		return ByProxy(c.WriteRequest(op), f, func(f *sched.Fiber) error { return c.writeInTask(f, op, p, to) })
	}
	return c.writeInTask(f, op, p, to)
}

func (c *PacketConn) writeInTask(f *sched.Fiber, op string, p []byte, to net.Addr) error {
	if err := c.lockSide(f, &c.write, op); err != nil {
		return err
	}
	defer c.write.lock.Release()
	for {
		if err := c.packets.WriteTo(p, to); !pending(err) {
			return c.translate(err)
		}
		sent, err := c.waitToWrite(f, op)
		if sent > 0 {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
