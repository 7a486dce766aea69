package system

import (
	"context"
	"net"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// Dial implements netcap.Network.
func (n *Network) Dial(_ context.Context, network string, local, remote net.Addr, done turn.Callback) netcap.Dialing {
	if d := n.dialOnLoop(network, local, remote, done); d != nil {
		return d
	}
	return n.dialOnGoroutine(network, local, remote, done)
}

// dialOnGoroutine leaves the attempt to package net.
func (n *Network) dialOnGoroutine(network string, local, remote net.Addr, done turn.Callback) netcap.Dialing {
	ctx, cancel := context.WithCancel(context.Background())
	d := &dialing{network: n, cancel: cancel}
	d.call.notify = done
	d.call.start(n, func() {
		dialer := net.Dialer{LocalAddr: local}
		dialer.SetMultipathTCP(multipathTCP)
		d.conn, d.err = dialer.DialContext(ctx, network, remote.String())
	})
	return d
}

type dialing struct {
	network *Network
	cancel  context.CancelFunc
	call    call
	conn    net.Conn
	err     error
}

func (d *dialing) Result() (netcap.Conn, error) {
	if !d.call.collect() {
		return nil, netcap.ErrPending
	}
	d.cancel()
	if d.err != nil {
		return nil, cause(d.err)
	}
	c, err := d.network.adoptConn(d.conn)
	if err != nil {
		_ = d.conn.Close()
	}
	return c, err
}

func (d *dialing) Abort() {
	d.cancel()
	d.call.join()
	if d.err == nil {
		_ = d.conn.Close()
	}
}
