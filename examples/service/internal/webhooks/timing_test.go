package webhooks_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
)

// calm is the service and the subscriber "billing", with no faults.
type calm struct {
	*world
	client
	service *async.Task[struct{}]
	respond http.HandlerFunc // It answers billing's attempts, if it is not nil.
}

// calmly runs test once, on virtual time. It starts when billing has subscribed at the given rate.
func calmly(rate int, test func(context.Context, *calm)) {
	GinkgoHelper()
	asynctest.Run(GinkgoT(), inWorld(func(ctx context.Context, w *world) error {
		w.config.Keep = 5 * time.Minute
		c := &calm{world: w, client: newClient(ctx)}
		c.service = simnet.NewHost(ctx, "service").Spawn(func(ctx context.Context) error { return w.serve(ctx, context.Background()) })
		simnet.NewHost(ctx, "billing").Spawn(func(ctx context.Context) error {
			return w.receive(ctx, "billing", func(rw http.ResponseWriter, r *http.Request) {
				if c.respond != nil {
					c.respond(rw, r)
				}
			})
		})
		Expect(c.subscribe(ctx, "billing", rate)).To(Succeed())
		test(ctx, c)
		return nil
	}), goroutines)
}

func (c *calm) get(ctx context.Context, path string) (string, error) {
	return c.send(ctx, "GET", path, "", "")
}

// gaps returns the time from each of billing's attempts to the next.
func (c *calm) gaps() (gaps []time.Duration) {
	attempts := c.attempts["billing"]
	for i := 1; i < len(attempts); i++ {
		gaps = append(gaps, attempts[i].At.Sub(attempts[i-1].At))
	}
	return gaps
}

func fail(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }

func hang(_ http.ResponseWriter, r *http.Request) { _ = async.Sleep(r.Context(), time.Hour) }

const postHeader = "POST /events HTTP/1.1\r\nHost: service\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n"

// sendText sends the service text over a connection of its own.
func sendText(ctx context.Context, text string) io.ReadCloser {
	GinkgoHelper()
	conn, err := stream.Dial(ctx, "tcp", "service:80")
	Expect(err).NotTo(HaveOccurred())
	Expect(io.WriteString(conn, text)).To(Equal(len(text)))
	return conn
}

var _ = Describe("A subscriber", func() {
	It("gets a burst at its rate", func() {
		calmly(4, func(ctx context.Context, c *calm) {
			for i := range 20 {
				Expect(c.post(ctx, fmt.Sprint(i))).To(Succeed())
			}
			Expect(async.Sleep(ctx, 10*time.Second)).To(Succeed())
			Expect(c.gaps()).To(And(HaveLen(19), HaveEach(BeNumerically("~", 250*time.Millisecond, 20*time.Millisecond))))
		})
	})

	It("that fails is tried at intervals that double, up to ten minutes", func() {
		calmly(100, func(ctx context.Context, c *calm) {
			c.respond = fail
			Expect(c.post(ctx, "e1")).To(Succeed())
			Expect(async.Sleep(ctx, 40*time.Minute)).To(Succeed())
			Expect(len(c.gaps())).To(BeNumerically(">=", 12))
			for i, gap := range c.gaps() {
				longest := min(time.Second<<i, 10*time.Minute)
				// The database is read once a second.
				Expect(gap).To(And(BeNumerically(">=", longest/2), BeNumerically("<=", longest+time.Second)), "gap %d", i)
			}
		})
	})

	It("has ten seconds to answer", func() {
		calmly(100, func(ctx context.Context, c *calm) {
			c.respond = hang
			Expect(c.post(ctx, "e1")).To(Succeed())
			Expect(async.Sleep(ctx, 9*time.Second)).To(Succeed())
			Expect(c.get(ctx, "/events/e1")).To(ContainSubstring(`"attempts":0`))
			Expect(async.Sleep(ctx, 2*time.Second)).To(Succeed())
			Expect(c.get(ctx, "/events/e1")).To(ContainSubstring(`"attempts":1,"last_error":"no answer within 10s"`))
		})
	})
})

var _ = Describe("An old event", func() {
	It("is removed if it has been delivered, and kept while it is pending", func() {
		calmly(100, func(ctx context.Context, c *calm) {
			Expect(c.post(ctx, "delivered")).To(Succeed())
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			c.respond = fail
			Expect(c.post(ctx, "pending")).To(Succeed())
			Expect(async.Sleep(ctx, 4*time.Minute+50*time.Second)).To(Succeed())
			Expect(c.get(ctx, "/events/delivered")).To(ContainSubstring(`"delivered":true`))
			Expect(async.Sleep(ctx, 2*time.Minute)).To(Succeed())
			Expect(c.get(ctx, "/events/delivered")).Error().To(MatchError(ContainSubstring("404")))
			Expect(c.get(ctx, "/events/pending")).To(ContainSubstring(`"delivered":false`))
		})
	})
})

var _ = Describe("A slow client", func() {
	DescribeTable("is sent away after ten seconds",
		func(text string, answer OmegaMatcher) {
			calmly(100, func(ctx context.Context, _ *calm) {
				start := async.Now(ctx)
				Expect(io.ReadAll(sendText(ctx, text))).To(answer)
				Expect(async.Now(ctx).Sub(start)).To(BeNumerically("~", 10*time.Second, time.Second))
			})
		},
		Entry("with a 408, if it stops in the body", postHeader+"{", MatchRegexp(`(?s)^HTTP/1.1 408 .*did not arrive within 10s`)),
		Entry("without a word, if it stops in the header", "POST /events HTTP/1.1\r\n", BeEmpty()),
	)

	It("counts towards the limit on requests, beyond which the answer is a 503", func() {
		calmly(100, func(ctx context.Context, c *calm) {
			var last io.Closer
			for range 1024 {
				last = sendText(ctx, postHeader)
			}
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			Expect(c.get(ctx, "/subscribers")).Error().To(MatchError(MatchRegexp("503.*1024 requests are under way")))
			Expect(last.Close()).To(Succeed())
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			Expect(c.get(ctx, "/subscribers")).To(ContainSubstring("billing"))
		})
	})

	It("delays a drain by no more than that", func() {
		calmly(100, func(ctx context.Context, c *calm) {
			c.respond = hang
			Expect(c.post(ctx, "e1")).To(Succeed())
			sendText(ctx, postHeader)
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			start := async.Now(ctx)
			c.service.Cancel()
			Expect(c.service.Await(ctx)).Error().NotTo(HaveOccurred())
			Expect(async.Now(ctx).Sub(start)).To(BeNumerically("~", 9*time.Second, time.Second))
		})
	})
})
