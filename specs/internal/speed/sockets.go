package speed

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

const messageSize = 128

// Connect is a connection on loopback from start to end, with one request and its reply. Both sides are tasks.
func Connect(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		l := listen(ctx)
		async.Spawn(ctx, func(ctx context.Context) error {
			return stream.Serve(ctx, l, func(_ context.Context, c net.Conn) error { return answerOnce(c) })
		})
		address := l.Addr().String()
		askOnEach(t, n, func() (net.Conn, error) { return stream.Dial(ctx, "tcp", address) })
	})
}

// NetConnect is Connect with package net, and a goroutine for each connection.
func NetConnect(t Timer, n int) {
	l, err := net.Listen("tcp", anyPort)
	must(err)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer l.Close()
	wg.Go(func() {
		for {
			c, err := l.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			must(err)
			wg.Go(func() {
				defer c.Close()
				must(answerOnce(c))
			})
		}
	})
	var dialer net.Dialer
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	address := l.Addr().String()
	askOnEach(t, n, func() (net.Conn, error) { return dialer.DialContext(ctx, "tcp", address) })
}

func answerOnce(c net.Conn) error {
	message := make([]byte, messageSize)
	if _, err := io.ReadFull(c, message); err != nil {
		return err
	}
	_, err := c.Write(message)
	return err
}

// askOnEach lets the server close first. A client that did would leave its port in TIME_WAIT, and run out of ports.
func askOnEach(t Timer, n int, dial func() (net.Conn, error)) {
	request, reply := make([]byte, messageSize), make([]byte, messageSize+1)
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		c, err := dial()
		must(err)
		_, err = c.Write(request)
		must(err)
		count, err := io.ReadFull(c, reply)
		expect(err, io.ErrUnexpectedEOF)
		expect(count, messageSize)
		must(c.Close())
	}
}

// DatagramEcho is a UDP datagram to a server on loopback and back. Both sides are tasks.
func DatagramEcho(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		server, err := stream.ListenPacket(ctx, "udp", anyPort)
		must(err)
		async.Spawn(ctx, func(context.Context) error { return echoDatagrams(server) })
		client, err := stream.Dial(ctx, "udp", server.LocalAddr().String())
		must(err)
		askByDatagram(t, n, client)
	})
}

// NetDatagramEcho is DatagramEcho with package net and two goroutines.
func NetDatagramEcho(t Timer, n int) {
	server, err := net.ListenPacket("udp", anyPort)
	must(err)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer server.Close()
	wg.Go(func() { expect(errors.Is(echoDatagrams(server), net.ErrClosed), true) })
	client, err := net.Dial("udp", server.LocalAddr().String())
	must(err)
	defer client.Close()
	askByDatagram(t, n, client)
}

func echoDatagrams(c net.PacketConn) error {
	message := make([]byte, messageSize)
	for {
		n, from, err := c.ReadFrom(message)
		if err != nil {
			return err
		}
		if _, err := c.WriteTo(message[:n], from); err != nil {
			return err
		}
	}
}

func askByDatagram(t Timer, n int, c net.Conn) {
	message := make([]byte, messageSize)
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		_, err := c.Write(message)
		must(err)
		count, err := c.Read(message)
		must(err)
		expect(count, messageSize)
	}
}
