// Package gonet opens sockets for goroutines, such as those of net/http, gRPC and database drivers.
//
// A library that is given these sockets in place of package net's runs unchanged in production and in a simulation:
//
//	client := redis.NewClient(&redis.Options{Dialer: gonet.NewDialer(ctx).DialContext})
//
// # In production
//
// The sockets are package net's own, and no call makes a trip to the loop. Their calls block, so a task must not read or write
// one. It calls the library under async.ToGoroutine, and uses package stream for sockets of its own.
//
// # In a simulation
//
// On a simulated loop gonet never opens a real socket. Under asynctest.Goroutines it uses the simulated network, with the
// hosts, links and crashes of package simnet, and closing the loop closes its sockets. Without that option it fails.
//
// A simulated run also fails, at that line, if a task dials, accepts, reads, or writes to a stream. A task may send a datagram
// and close a socket, and a Close method that it calls may write, as that of a tls.Conn does.
//
// A listener and a dialer belong to the host of the ctx that they were made from, and can talk to package stream. A crash stops
// no goroutine. The host's sockets and dialers fail for good and its ctx ends, so stop a library with context.AfterFunc.
//
// A simulated socket differs from a real one in these ways:
//   - It is not a *net.TCPConn. It has the methods of net.Conn, and CloseWrite.
//   - Write returns at once, unless 16 MiB are unsent.
//   - An error of a datagram that only the network finds is returned by the next write.
//   - A dialer tries the addresses of a name in turn. Only localhost has two.
package gonet

import (
	"context"
	"net"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// Dialer makes connections for a library that lets its user choose how it dials. Any goroutine may use it.
type Dialer struct {
	supplied netcap.Blocking // nil for package net
}

// NewDialer returns a Dialer that is bound to ctx's loop and host, whatever ctx a library passes later. The end of ctx
// does nothing to it.
func NewDialer(ctx context.Context) *Dialer { return &Dialer{supplied: suppliedNetwork(ctx)} }

// DialContext is net.Dialer.DialContext. If ctx ends first, it fails with ctx's error and leaves no connection.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if d.supplied != nil {
		return d.supplied.Dial(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Dial is DialContext without a way to cancel.
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// Listen is net.Listen on ctx's loop and host. ctx bounds the call alone, and has no hold on the listener.
func Listen(ctx context.Context, network, address string) (net.Listener, error) {
	if supplied := suppliedNetwork(ctx); supplied != nil {
		return supplied.Listen(ctx, network, address)
	}
	return new(net.ListenConfig).Listen(ctx, network, address)
}

// ListenPacket is net.ListenPacket on ctx's loop and host. ctx bounds the call alone, and has no hold on the socket.
func ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error) {
	if supplied := suppliedNetwork(ctx); supplied != nil {
		return supplied.ListenPacket(ctx, network, address)
	}
	return new(net.ListenConfig).ListenPacket(ctx, network, address)
}

// suppliedNetwork returns the network that ctx's loop has in place of package net, or nil.
func suppliedNetwork(ctx context.Context) netcap.Blocking {
	if supplier, ok := sched.SuppliedIn[netcap.BlockingSupplier](ctx); ok {
		return supplier.BlockingNetwork(ctx)
	}
	return nil
}
