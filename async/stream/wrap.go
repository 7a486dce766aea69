package stream

import (
	"io"
	"net"

	"github.com/aio/aio/internal/offload/blocking"
)

// WrapReader returns a reader that a task may use in place of r, whose Read blocks: os.Stdin, say, or an io.Pipe.
//
// In a task, Read suspends while a goroutine reads r, and obeys the task's innermost scope. If that ends first, Read fails
// with an error that wraps the ctx's, and what r gives later goes to the next Read. The goroutine may ask r for up to 64 KiB,
// and what Read has no room for goes to the next too. So keep the result, and read r through nothing else. On a goroutine,
// Read goes straight through. Closing the loop does not wait for r.
func WrapReader(r io.Reader) io.Reader {
	mustNotBeNil("stream.WrapReader", "reader", r)
	wrapped := new(blocking.Reader)
	wrapped.InitStream("stream.WrapReader.Read", r)
	return struct{ io.Reader }{wrapped}
}

// WrapWriter returns a writer that a task may use in place of w, whose Write blocks.
//
// In a task, Write suspends while a goroutine writes copies of at most 64 KiB, and obeys the task's innermost scope. If that
// ends first, Write fails with an error that wraps the ctx's, and counts the piece that is under way. That piece goes on:
// later writes wait for it, and if it fails they all return its error. Concurrent calls take turns in order, and never
// interleave. On a goroutine, Write goes straight through. Closing the loop does not wait for w.
func WrapWriter(w io.Writer) io.Writer {
	mustNotBeNil("stream.WrapWriter", "writer", w)
	wrapped := new(blocking.Writer)
	wrapped.Init("stream.WrapWriter.Write", w)
	return struct{ io.Writer }{wrapped}
}

// WrapConn returns a connection that a task may use in place of c, which a library has made. Its Read and Write are those
// of WrapReader and WrapWriter, except that Read asks c for no more than it has room for. It never sets a deadline on c, and
// passes on those that its user sets. It has a CloseWrite method if c has one.
//
// Close ends the calls that are under way with net.ErrClosed, and suspends the task while c closes. If the task's innermost
// scope has ended, c is closed all the same, and Close returns without waiting. Closing the loop leaves c open.
func WrapConn(c net.Conn) net.Conn {
	mustNotBeNil("stream.WrapConn", "connection", c)
	wrapped := blocking.NewConn("stream.WrapConn", c)
	return wrapped.WithCloseWrite(wrapped)
}

func mustNotBeNil(op, what string, value any) {
	if value == nil {
		panic(op + ": the " + what + " is nil; pass the one that is to be wrapped")
	}
}
