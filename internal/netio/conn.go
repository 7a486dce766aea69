package netio

import (
	"net"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// Conn is a stream or a pipe.
type Conn struct {
	Socket
	stream    netcap.Conn
	datagrams bool // It is a connected UDP socket, on which an empty write sends something.
}

// Init makes the zero Conn own raw. The caller is on l.
func (c *Conn) Init(l *sched.Loop, raw netcap.Conn) {
	c.stream = raw
	_, c.datagrams = raw.LocalAddr().(*net.UDPAddr)
	c.init(l, raw, raw.AbortWrite)
}

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.stream.RemoteAddr() }

// Read behaves as io.Reader describes. It is an awaiting call, which errors and snapshots name op.
func (c *Conn) Read(op string, p []byte) (int, error) {
	f, err := sched.Begin(c.loop, op)
	if err != nil {
		return 0, err
	}
	if f.Loop() != c.loop {
		return c.byProxy(f, op, &c.read, p, (*Conn).readInTask)
	}
	return c.readInTask(f, op, p)
}

func (c *Conn) readInTask(f *sched.Fiber, op string, p []byte) (int, error) {
	if err := c.lockSide(f, &c.read, op); err != nil {
		return 0, err
	}
	defer c.read.lock.Release()
	for len(p) > 0 {
		if n, err := c.stream.Read(p); !pending(err) {
			return n, c.translate(err)
		}
		if err := c.waitToRead(f, op); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// Write behaves as io.Writer describes. It is an awaiting call, which errors and snapshots name op.
func (c *Conn) Write(op string, p []byte) (int, error) {
	f, err := sched.Begin(c.loop, op)
	if err != nil {
		return 0, err
	}
	if f.Loop() != c.loop {
		return c.byProxy(f, op, &c.write, p, (*Conn).writeInTask)
	}
	return c.writeInTask(f, op, p)
}

func (c *Conn) writeInTask(f *sched.Fiber, op string, p []byte) (written int, _ error) {
	if err := c.lockSide(f, &c.write, op); err != nil {
		return 0, err
	}
	defer c.write.lock.Release()
	for written < len(p) || c.datagrams {
		n, err := c.stream.Write(p[written:])
		written += n
		if written > 0 {
			await.Keep(f)
		}
		if !pending(err) {
			return written, c.translate(err)
		}
		late, err := c.waitToWrite(f, op)
		written += late
		if written > 0 && written == len(p) {
			break
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

type transfer func(c *Conn, f *sched.Fiber, op string, p []byte) (int, error)

// byProxy has a proxy task make the call. It is apart from Read and Write so that their results stay off the heap.
func (c *Conn) byProxy(f *sched.Fiber, op string, d *side, p []byte, call transfer) (int, error) {
	count := 0
	err := ByProxy(c.request(op, d), f, func(f *sched.Fiber) error {
		n, err := call(c, f, op, p)
		if n > 0 { // Otherwise the caller may have left, and be reading count.
			count = n
		}
		return err
	})
	return count, err
}

// CloseWrite shuts the sending side down. A write that is under way fails. It never waits for the loop.
func (c *Conn) CloseWrite() error {
	if c.closed.Load() {
		return net.ErrClosed
	}
	return c.doWithoutWaiting(c.closeWriteOnLoop, func() {})
}

func (c *Conn) closeWriteOnLoop() error {
	if c.closed.Load() || c.loop.IsClosed() {
		return net.ErrClosed
	}
	c.abortWrite() // The write tries again and fails. On a Unix socket, the system would never wake it.
	err := c.stream.CloseWrite()
	c.write.ready.WakeAll()
	return err
}

func pending(err error) bool { return err == netcap.ErrPending } //nolint:errorlint // It is never wrapped.
