// Package gonet opens sockets for goroutines, such as those of net/http, gRPC and database drivers.
//
// In production the sockets are package net's own, and no call makes a trip to the loop. Their calls block, so a task
// must not read or write one: tasks use package stream. On a simulated loop gonet never opens a real socket.
package gonet

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/simcap"
)

// Dialer makes connections for a library that lets its user choose how it dials. Any goroutine may use it.
type Dialer struct{ home context.Context }

// NewDialer returns a Dialer that is bound to ctx's loop and host, whatever ctx a library passes later. The end of ctx
// does nothing to it.
func NewDialer(ctx context.Context) *Dialer { return &Dialer{home: context.WithoutCancel(ctx)} }

// DialContext is net.Dialer.DialContext. If ctx ends first, it fails with ctx's error and leaves no connection.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if err := refuseSimulation(d.home, "gonet.Dialer.DialContext"); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Dial is DialContext without a way to cancel.
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// Listen is net.Listen on ctx's loop and host. ctx bounds the call alone, and has no hold on the listener.
func Listen(ctx context.Context, network, address string) (net.Listener, error) {
	if err := refuseSimulation(ctx, "gonet.Listen"); err != nil {
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, network, address)
}

// ListenPacket is net.ListenPacket on ctx's loop and host. ctx bounds the call alone, and has no hold on the socket.
func ListenPacket(ctx context.Context, network, address string) (net.PacketConn, error) {
	if err := refuseSimulation(ctx, "gonet.ListenPacket"); err != nil {
		return nil, err
	}
	return new(net.ListenConfig).ListenPacket(ctx, network, address)
}

func refuseSimulation(ctx context.Context, op string) error {
	l := sched.Of(ctx)
	if l == nil || l.Capability(simcap.Key{}) == nil {
		return nil
	}
	return fmt.Errorf("%s: %w on this simulated loop; run the test with asynctest.Goroutines", op, errors.ErrUnsupported)
}
