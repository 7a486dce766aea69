// Package stream is networking for tasks: TCP, Unix sockets, UDP and TLS, behind the interfaces of package net. A call that
// would block suspends the task instead, so bufio, io.Copy, encoding/json and http.ReadRequest work unchanged.
//
// [Dial] connects, [Listen] and [Serve] run a task for each connection, and [ListenPacket] sends and receives datagrams.
// [TLSClient] and [TLSServer] secure a connection. [WrapReader], [WrapWriter] and [WrapConn] let a task use something that
// blocks, such as os.Stdin or a connection of package net.
//
// Addresses, socket options (no delay, keep-alive) and errors are those of package net: a [*net.OpError] around
// [net.ErrClosed], [os.ErrDeadlineExceeded] or the system's error, and a bare io.EOF. Multipath TCP is always off.
//
// # Cancellation
//
// Read, Write, Accept, ReadFrom and WriteTo take no ctx. They obey the task's innermost scope, which is the task itself or the
// nearest Timeout, group, Scope or Shield. When that ends, the call fails with a *net.OpError that wraps the ctx's error, and
// the socket stays usable. To make a call obey a ctx of your own, run it in async.Scope.
//
// That error is Temporary only for a stream's Read and Write, where crypto/tls needs it to be. So a server that repeats Accept
// or ReadFrom after temporary errors, as http.Server does, ends when it is cancelled.
//
// Deadlines are on the loop's clock, so take them from async.Now. However late a turn is, it takes all ready sockets before any
// timer, so a waiting read whose data came in time gets it.
//
// # Lifetime
//
// The ctx of Dial, Listen or ListenPacket bounds that call alone. A socket lasts until it or its loop is closed. Outside a
// simulation, the garbage collector also closes one that nothing refers to, as it does in package net.
//
// # Other goroutines
//
// A plain goroutine, or a task of another loop, may use any socket while the socket's loop runs. Each such call is a trip to
// that loop, so keep busy connections in its own tasks.
//
// # Simulation
//
// On a simulated loop the same calls use a simulated network, and never a real socket. See package simnet.
//
// # Platforms
//
// On Unix, reads and writes run on the loop and allocate nothing. Linux also accepts there, and connects there over TCP
// unless the address has a zone or LocalAddr is set; other accepts and connects take a goroutine.
//
// On macOS, and under the build tag aio_poll, a loop can wait on 10,239 sockets at once. A socket counts only while a call
// waits on it. The call that would pass the limit fails, and the others carry on.
//
// On Windows and AIX, and under the build tag aio_portable, each call runs in package net on a goroutine, so it allocates,
// and a read is copied once more. In a job whose ctx has ended, a read or a write fails there if it has not finished in
// 100 ms, and elsewhere as soon as it would block.
package stream
