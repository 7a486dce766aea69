package libraries_test

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/bubbles"
)

func echoMessages(w http.ResponseWriter, r *http.Request) {
	c, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer c.CloseNow() //nolint:errcheck // It fails only if the connection is closed already.
	for {
		kind, message, err := c.Read(r.Context())
		if err != nil || c.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}

func (s site) dialWebSocket(ctx context.Context) *websocket.Conn {
	GinkgoHelper()
	c, _, err := websocket.Dial(ctx, s.url, &websocket.DialOptions{HTTPClient: s.http})
	Expect(err).NotTo(HaveOccurred())
	return c
}

func webSocketWorkload(ctx context.Context, j *journal) {
	s := newSite(ctx, false, echoMessages)
	concurrently(ctx, func(name string) {
		c := s.dialWebSocket(ctx)
		Expect(c.Write(ctx, websocket.MessageText, []byte(name))).To(Succeed())
		_, message, err := c.Read(ctx)
		Expect(message, err).To(BeEquivalentTo(name))
		Expect(c.Close(websocket.StatusNormalClosure, "")).To(Succeed())
		j.add(name)
	})
}

var _ = Describe("coder/websocket", func() {
	It("echoes messages and closes in good order, for concurrent clients", workload(webSocketWorkload).spec())

	It("has a ping answered, and time out across a partition", InBubbles(func(ctx context.Context) {
		s := newSite(ctx, false, echoMessages)
		var c *websocket.Conn
		OffLoop(ctx, func() {
			c = s.dialWebSocket(ctx)
			c.CloseRead(ctx)
			Expect(c.Ping(ctx)).To(Succeed())
		})
		LinkBoth(s.client, s.server, down)
		OffLoop(ctx, func() {
			start := time.Now()
			timed, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			Expect(c.Ping(timed)).To(MatchError(context.DeadlineExceeded))
			Expect(time.Since(start)).To(Equal(10 * time.Second))
			Expect(c.CloseNow()).To(Succeed())
		})
	}))
})
