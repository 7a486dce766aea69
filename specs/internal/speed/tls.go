package speed

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"math/big"
	"net"
	"sync"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

// TLS lists the work on secure connections over loopback. Both ends are tasks of one loop, or both are goroutines, so the
// goroutines can encrypt and decrypt at the same time unless they have only one processor.
var TLS = []Pair{
	tlsPair("connect", "Connect with TLS, one request, close", true, messageSize),
	tlsPair("echo", "A request and a reply of 128 bytes over TLS", false, messageSize),
	tlsPair("bulk", "Send 1 MiB over TLS", false, 1<<20),
	onOneProcessor(tlsPair("bulk", "Send 1 MiB over TLS", false, 1<<20)),
}

func onOneProcessor(p Pair) Pair {
	return Pair{p.Name + "/1p", p.Work + ", `GOMAXPROCS=1`", p.Peer, p.Target, OnOneProcessor(p.Aio), OnOneProcessor(p.Go)}
}

var tlsConfigs = sync.OnceValues(func() (client, server *tls.Config) {
	public, key, err := ed25519.GenerateKey(rand.Reader)
	must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().AddDate(1, 0, 0), DNSNames: []string{"speed.test"}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	must(err)
	leaf, err := x509.ParseCertificate(der)
	must(err)
	client = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "speed.test"}
	client.RootCAs.AddCert(leaf)
	return client, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
})

// tlsPair times requests of the given size, each with a short reply.
func tlsPair(name, work string, reconnect bool, size int) Pair {
	inTasks := func(t Timer, n int) {
		client, server := tlsConfigs()
		onLoop(func(ctx context.Context) {
			l := listen(ctx)
			async.Spawn(ctx, func(ctx context.Context) error {
				return stream.Serve(ctx, l, func(_ context.Context, c net.Conn) error {
					answerAll(c, size)
					return nil
				}, stream.WithTLS(server))
			})
			askOverTLS(t, n, reconnect, size, func() (net.Conn, error) {
				c, err := stream.Dial(ctx, "tcp", l.Addr().String())
				must(err)
				return stream.TLSClient(ctx, c, client)
			})
		})
	}
	onGoroutines := func(t Timer, n int) {
		client, server := tlsConfigs()
		l, err := tls.Listen("tcp", anyPort, server)
		must(err)
		var servers sync.WaitGroup
		defer servers.Wait()
		defer l.Close()
		servers.Go(func() {
			for c, err := l.Accept(); err == nil; c, err = l.Accept() {
				servers.Go(func() {
					defer c.Close()
					answerAll(c, size)
				})
			}
		})
		askOverTLS(t, n, reconnect, size, func() (net.Conn, error) { return tls.Dial("tcp", l.Addr().String(), client) })
	}
	return Pair{name, work, "goroutines on `crypto/tls`", 0, inTasks, onGoroutines}
}

// answerAll answers requests until the connection ends. The client notices any failure.
func answerAll(c net.Conn, size int) {
	request := make([]byte, size)
	for err := error(nil); err == nil; {
		if _, err = io.ReadFull(c, request); err == nil {
			_, err = c.Write(request[:messageSize])
		}
	}
}

func askOverTLS(t Timer, n int, reconnect bool, size int, dial func() (net.Conn, error)) {
	request, reply := make([]byte, size), make([]byte, messageSize)
	c, err := dial()
	must(err)
	t.StartTimer()
	for range n {
		if reconnect {
			must(c.Close())
			c, err = dial()
			must(err)
		}
		_, err = c.Write(request)
		must(err)
		_, err = io.ReadFull(c, reply)
		must(err)
	}
	t.StopTimer()
	must(c.Close())
}
