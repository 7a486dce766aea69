package network_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/net/nettest"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// TestConn is outside Ginkgo because nettest wants a *testing.T. It sets deadlines on the real clock and calls from plain
// goroutines, so the simulator cannot take it.
func TestConn(t *testing.T) {
	RegisterFailHandler(func(message string, _ ...int) { panic(message) }) // the pairs are made in a task, which recovers
	dir := Must(os.MkdirTemp("", "aio"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for kind, pair := range map[string]func(context.Context) (_, _ duplex){
		"TCP": tcpPair,
		"TLS": tlsPair,
		"Unix": func(ctx context.Context) (_, _ duplex) {
			return connect(ctx, MustKeep(stream.Listen(ctx, "unix", filepath.Join(dir, "s"))))
		},
	} {
		t.Run(kind, func(t *testing.T) {
			if kind == "Unix" && Under(Wine) {
				t.Skip("wine lacks Unix sockets")
			}
			l := Must(async.NewLoop(async.WithStallLimit(0), async.WithErrorHandler(func(err error) { t.Error(err) })))
			go func() { _ = l.RunForever() }()
			defer l.Close()
			nettest.TestConn(t, func() (a, b net.Conn, stop func(), err error) {
				_, err = async.Spawn(l.Bind(t.Context()), func(ctx context.Context) error {
					a, b = pair(ctx)
					return nil
				}).Await(t.Context())
				return a, b, func() { _, _ = a.Close(), b.Close() }, err
			})
		})
	}
}
