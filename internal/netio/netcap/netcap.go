// Package netcap is the capability through which a loop offers a network.
//
// Nothing here blocks. A call starts an operation; if that cannot finish at once it returns ErrPending, the socket's
// observer is told when to come back, and the same call then collects the outcome. A readiness back end (epoll, poll)
// does the work in the second call, and a completion back end (Go's net, the simulator) has done it by then.
//
// Everything is called on the loop, with one read and one write under way per socket. Errors are bare causes, such as
// io.EOF or an *os.SyscallError: the caller adds the *net.OpError. Closing the loop closes every socket.
package netcap

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/aio/aio/internal/turn"
)

// Key asks a loop's Capability method for its Network.
type Key struct{}

// ErrPending means that an operation has started and not finished. It is never wrapped.
var ErrPending = errors.New("operation pending")

// Network opens sockets. A network is one of Go's names (tcp, tcp4, tcp6, unix; udp, udp4, udp6, unixgram), and an
// address a *net.TCPAddr, *net.UDPAddr or *net.UnixAddr to match. A nil IP is the wildcard, or this host when dialling.
// The ctx only carries values: the simulator takes its host from there.
type Network interface {
	// Lookup resolves a name for "ip", "ip4" or "ip6". It alone may block, so except on a Directory it is called off
	// the loop, and obeys ctx.
	Lookup(ctx context.Context, network, host string) ([]netip.Addr, error)
	// Dial starts connecting. local may be nil. done is run on the loop when Result is worth calling again.
	Dial(ctx context.Context, network string, local, remote net.Addr, done turn.Callback) Dialing
	Listen(ctx context.Context, network string, local net.Addr, reusePort bool) (Listener, error)
	ListenPacket(ctx context.Context, network string, local net.Addr, reusePort bool) (PacketConn, error)
}

// Dialing is a connection attempt. The caller either collects its outcome or aborts it.
type Dialing interface {
	// Result returns the connection, the failure, or ErrPending.
	Result() (Conn, error)
	// Abort gives up, and closes the connection if it has been made.
	Abort()
}

// Socket is what every kind of socket has. After Close, only LocalAddr and RemoteAddr are called.
type Socket interface {
	// Observe sets what to run, on the loop, when a pending read (or accept) or write should be called again. Both only
	// queue work, so a back end may run them at any point, and more often than needed.
	Observe(readable, writable turn.Callback)
	Backend() Backend
	LocalAddr() net.Addr
	Close() error
}

// Backend is how a socket serves a call that is pending.
type Backend uint8

const (
	// Readiness does nothing with the call until that is made again.
	Readiness Backend = iota
	// Goroutines hands each call to package net on a goroutine, so every call is pending at first.
	Goroutines
	// InMemory finishes at once what it can, and goes on with the rest of a write meanwhile.
	InMemory
)

// Releaser is a Socket of the system's.
type Releaser interface {
	// Release frees the socket's address and tells its peer, as far as that can be done without the loop. Any goroutine may
	// call it. Calls on the socket fail from then on, and Close is still needed.
	Release()
}

// Collectable is a Socket that the garbage collector closes if its user drops it.
type Collectable interface {
	// StopOnClose has Close stop c, which would otherwise keep the loop in memory after that has closed.
	StopOnClose(c runtime.Cleanup)
}

// ReadAborter is a Socket for which a pending read, or accept, has a cost even when nobody waits for it.
type ReadAborter interface {
	// AbortRead says that the pending read has been left. It loses no input, and may be called after Close.
	AbortRead()
}

// Conn is a stream, or a connected UDP socket. On that, each call is one datagram, and Write may be given an empty one.
type Conn interface {
	Socket
	RemoteAddr() net.Addr
	// Read fills part of p, which is not empty. It does not keep p, so a pending read may simply be left: what arrives
	// goes to the next.
	Read(p []byte) (int, error)
	// Write returns how much of p it has taken, with ErrPending if that is not all. A back end may go on using the rest
	// until it is called with that rest again, or AbortWrite is.
	Write(p []byte) (int, error)
	// AbortWrite ends a pending write, and returns how much of the rest went out after all.
	AbortWrite() int
	CloseWrite() error
}

// Resetter is a Conn that can end in an error for its peer.
type Resetter interface {
	// Reset is Close, except that a TCP peer gets a reset in place of the end of the stream.
	Reset()
}

// SimulatedConn is a stream of the simulated network.
type SimulatedConn interface {
	Conn
	Resetter
	// KeepWritesApart makes a Read stop at the end of each of the peer's later writes.
	KeepWritesApart()
	// Room returns how many bytes a Write would take now.
	Room() int
}

// Listener accepts streams.
type Listener interface {
	Socket
	// Accept, like Conn.Read, may be left while it is pending.
	Accept() (Conn, error)
}

// Prefetcher is a Listener that accepts on a goroutine, and so by default gets only one connection in each turn.
type Prefetcher interface {
	// AcceptAhead lets it accept up to n connections, from the next time that it has none, before Accept has asked for them.
	AcceptAhead(n int)
}

// PacketConn sends and receives datagrams.
type PacketConn interface {
	Socket
	// ReadFrom, like Conn.Read, may be left while it is pending. It cuts a datagram to fit p, which may be empty.
	ReadFrom(p []byte) (int, net.Addr, error)
	// WriteTo sends p whole. After ErrPending it is called again with the same arguments, or AbortWriteTo is.
	WriteTo(p []byte, to net.Addr) error
	// AbortWriteTo ends a pending write, and reports whether the datagram went out after all.
	AbortWriteTo() bool
}

// Pipes is what a Network on a real system also offers.
type Pipes interface {
	// AdoptPipe takes over one end of an os.Pipe, even if it fails. The Conn has no addresses and no CloseWrite.
	AdoptPipe(end *os.File) (Conn, error)
}

// Blocking opens sockets whose calls block, for goroutines. Any goroutine may use it.
type Blocking interface {
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	Listen(ctx context.Context, network, address string) (net.Listener, error)
	ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error)
}

// BlockingSupplier is supplied by a loop whose goroutines must not use package net.
type BlockingSupplier interface {
	// BlockingNetwork returns the network of the host that ctx names.
	BlockingNetwork(ctx context.Context) Blocking
}

// Directory is a Network that has its names at hand. Its Lookup never blocks, and is called on the loop.
type Directory interface{ LooksUpAtOnce() }
