package webhooks

import (
	"context"
	"fmt"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/stream"
)

var _ = Describe("A watcher that has fallen behind", func() {
	It("is told once how many messages it has missed", func() {
		asynctest.Run(GinkgoT(), func(ctx context.Context) error {
			l, err := stream.Listen(ctx, "tcp", "localhost:80")
			Expect(err).NotTo(HaveOccurred())
			watcher, err := stream.Dial(ctx, "tcp", "localhost:80")
			Expect(err).NotTo(HaveOccurred())
			conn, err := l.Accept()
			Expect(err).NotTo(HaveOccurred())

			all := queue.NewBroadcast[progress](ctx)
			news := all.Subscribe(2)
			for i := range 5 {
				all.Publish(progress{Type: "accepted", Event: fmt.Sprint(i)})
			}
			async.Spawn(ctx, func(ctx context.Context) error { return writeFrames(ctx, conn, news, queue.New[ws.Frame](ctx, 1)) })
			Expect(wsutil.ReadServerText(watcher)).To(MatchJSON(`{"type": "accepted", "event": "3", "missed": 3}`))
			Expect(wsutil.ReadServerText(watcher)).To(MatchJSON(`{"type": "accepted", "event": "4"}`))
			return nil
		})
	})
})
