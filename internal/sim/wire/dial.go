package wire

import (
	"context"
	"net"
	"syscall"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// dialing is a handshake. As in TCP the client is connected after one round trip, and the server can accept half a trip
// later, so a partition in either direction keeps both waiting.
type dialing struct {
	conn *conn
	err  error
	done turn.Callback
}

// Dial implements netcap.Network.
func (n *Network) Dial(ctx context.Context, network string, local, remote net.Addr, done turn.Callback) netcap.Dialing {
	if _, udp := remote.(*net.UDPAddr); udp {
		n.core.CallSoon(done)
		return n.originOf(ctx).connectUDP(network, addressOf(local), addressOf(remote))
	}
	d := &dialing{done: done}
	d.conn, d.err = n.originOf(ctx).connect(network, addressOf(local), addressOf(remote))
	if d.err != nil {
		n.core.CallSoon(done)
		return d
	}
	d.conn.dialing, d.err = d, netcap.ErrPending
	d.conn.out.send(syn, 0)
	return d
}

// connect returns the client's end of a new stream, on which nothing has been sent.
func (at origin) connect(network string, local, remote address) (*conn, error) {
	if at.incarnation.Crashed() {
		return nil, errCrashedConn
	}
	h := at.host
	client, server := new(conn), &conn{local: remote}
	aim := h.aimAtPort
	if isUnix(network) {
		aim = h.aimAtPath
	}
	if err := aim(client, server, network, local); err != nil {
		return nil, err
	}
	client.open(at, client)
	// The server's end may have to refuse before any incarnation has opened it.
	server.id = client.id | 1<<63
	client.join(server)
	server.join(client)
	return client, nil
}

// aimAtPort gives the client its address, and the server its host.
func (h *Host) aimAtPort(client, server *conn, network string, local address) (err error) {
	to := &server.local
	to.ip = to.dialedIP(network)
	server.host = h.route(to.ip)
	switch {
	case server.host == nil:
		return failed("connect", syscall.EHOSTUNREACH)
	case !local.wildcard() && familyOf(local.ip) != familyOf(to.ip):
		return failed("connect", syscall.EAFNOSUPPORT)
	case local.ip.IsLoopback() && server.host != h:
		return failed("connect", syscall.EINVAL)
	case local.port == 0:
		local.port = h.tcp.pick()
		if local.port == 0 {
			return failed("connect", syscall.EADDRNOTAVAIL)
		}
	}
	if local.wildcard() {
		local.ip = h.source(to.ip)
	}
	client.local = local
	client.binding, err = h.bind(network, local, false)
	return err
}

// aimAtPath is aimAtPort for a Unix socket, which learns at once whether anybody listens.
func (h *Host) aimAtPath(client, server *conn, _ string, local address) error {
	switch b, err := h.findPath("connect", server.local.path); {
	case err != nil:
		return err
	case b.packets != nil:
		return failed("connect", syscall.EPROTOTYPE)
	case b.listener == nil:
		return failed("connect", syscall.ECONNREFUSED)
	case b.listener.admitted == backlog:
		return failed("connect", syscall.EAGAIN)
	}
	server.host = h
	if local.path == "" {
		client.local.path = unnamed
		return nil
	}
	var err error
	client.local = local
	client.binding, err = h.bindPath(local.path)
	return err
}

func (c *conn) join(peer *conn) {
	c.peer, c.inStage.Value = peer, c
	c.out.from, c.out.to, c.out.held.Value = c, peer, &c.out
	if c.unix() {
		c.out.link = new(link) // not even the host's link to itself lies between
	} else {
		c.out.link = c.host.linkTo(peer.host)
	}
}

// receiveSyn is a handshake's arrival at the server's host.
func (c *conn) receiveSyn() {
	b := c.host.paths[c.local.path]
	if !c.unix() {
		b = c.host.findPort(&c.host.tcp, c.local, c.peer.local)
	}
	if b == nil || b.listener == nil {
		c.end(true)
		return
	}
	c.open(b.listener.origin(), c)
	b.listener.add(c)
}

func (d *dialing) succeed() {
	d.settle(nil)
	d.conn.out.send(ack, 0)
}

// fail takes both ends away at once: the server's program has not seen its end, so it needs no telling.
func (d *dialing) fail(err error) {
	d.settle(err)
	d.conn.release()
	d.conn.peer.end(false)
	d.conn.out.drop()
	d.conn.peer.out.drop()
}

func (d *dialing) settle(err error) {
	d.err, d.conn.dialing = err, nil
	d.conn.host.net.core.CallSoon(d.done)
}

// Result implements netcap.Dialing.
func (d *dialing) Result() (netcap.Conn, error) {
	if d.err != nil {
		return nil, d.err
	}
	return d.conn, nil
}

// Abort implements netcap.Dialing.
func (d *dialing) Abort() {
	switch {
	case d.conn == nil:
	case d.conn.dialing != nil:
		d.fail(net.ErrClosed)
	default:
		d.conn.Close()
	}
}
