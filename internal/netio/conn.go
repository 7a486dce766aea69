package netio

import (
	"net"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/sched"
)

// Conn is a stream or a pipe.
type Conn struct {
	Socket
	stream netcap.Conn
}

// Init makes the zero Conn own raw. The caller holds l.
func (c *Conn) Init(l *sched.Loop, raw netcap.Conn) {
	c.stream = raw
	c.init(l, raw, raw.AbortWrite)
}

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.stream.RemoteAddr() }

// Read is io.Reader's, as the awaiting call op.
func (c *Conn) Read(op string, p []byte) (int, error) {
	f, err := c.loop.Begin(op)
	if err != nil {
		return 0, err
	} else if f.Loop() != c.loop {
		return c.fromOutside(f, op, p, (*Conn).readInTask)
	}
	return c.readInTask(f, op, p)
}

func (c *Conn) readInTask(f *sched.Fiber, op string, p []byte) (int, error) {
	if err := c.enter(f, &c.read, op); err != nil {
		return 0, err
	}
	defer c.read.turn.Release()
	for len(p) > 0 {
		if n, err := c.stream.Read(p); !pending(err) {
			return n, err
		}
		if err := c.wait(f, &c.read, op); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// Write is io.Writer's, as the awaiting call op.
func (c *Conn) Write(op string, p []byte) (int, error) {
	f, err := c.loop.Begin(op)
	if err != nil {
		return 0, err
	} else if f.Loop() != c.loop {
		return c.fromOutside(f, op, p, (*Conn).writeInTask)
	}
	return c.writeInTask(f, op, p)
}

func (c *Conn) writeInTask(f *sched.Fiber, op string, p []byte) (written int, _ error) {
	if err := c.enter(f, &c.write, op); err != nil {
		return 0, err
	}
	defer c.write.turn.Release()
	for written < len(p) {
		n, err := c.stream.Write(p[written:])
		if written += n; !pending(err) {
			return written, err
		}
		late, err := c.waitToWrite(f, op)
		if written += late; err != nil && written < len(p) {
			return written, err
		}
	}
	return written, nil
}

type transfer func(c *Conn, f *sched.Fiber, op string, p []byte) (int, error)

// fromOutside has a guest make the call. It is apart from Read and Write so that their results stay off the heap.
func (c *Conn) fromOutside(f *sched.Fiber, op string, p []byte, call transfer) (n int, _ error) {
	err := OnLoop(c.loop, f, op, func(guest *sched.Fiber) (err error) {
		n, err = call(c, guest, op, p)
		return err
	})
	return n, err
}

// CloseWrite shuts the sending side down. A write that is under way fails.
func (c *Conn) CloseWrite(op string) (err error) {
	c.loop.VisitAndWait(op, func() {
		if err = net.ErrClosed; !c.closed.Load() && !c.loop.IsClosed() {
			c.abortWrite() // it tries again and fails: on a Unix socket, the system would never wake it
			err = c.stream.CloseWrite()
			c.write.ready.WakeAll()
		}
	})
	return err
}

func pending(err error) bool { return err == netcap.ErrPending } //nolint:errorlint // It is never wrapped.
