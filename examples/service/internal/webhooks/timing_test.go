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

// fixture is the service and the subscriber "billing", with no faults.
type fixture struct {
	*world
	client
	service *async.Task[struct{}]
	respond http.HandlerFunc // It answers billing's attempts, if it is not nil.
}

// withoutFaults runs test once, on virtual time. It starts when billing has subscribed at the given rate.
func withoutFaults(rate int, test func(context.Context, *fixture)) {
	GinkgoHelper()
	asynctest.Run(GinkgoT(), inWorld(func(ctx context.Context, w *world) error {
		w.config.Keep = 5 * time.Minute
		f := &fixture{world: w, client: newClient(ctx)}
		f.service = simnet.NewHost(ctx, "service").Spawn(func(ctx context.Context) error { return w.serve(ctx, context.Background()) })
		simnet.NewHost(ctx, "billing").Spawn(func(ctx context.Context) error {
			return w.receive(ctx, "billing", func(rw http.ResponseWriter, r *http.Request) {
				if f.respond != nil {
					f.respond(rw, r)
				}
			})
		})
		Expect(f.subscribe(ctx, "billing", rate)).To(Succeed())
		test(ctx, f)
		return nil
	}), goroutines)
}

func (f *fixture) get(ctx context.Context, path string) (string, error) {
	return f.send(ctx, "GET", path, "", "")
}

// gaps returns the time from each of billing's attempts to the next.
func (f *fixture) gaps() (gaps []time.Duration) {
	attempts := f.attempts["billing"]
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
		withoutFaults(4, func(ctx context.Context, f *fixture) {
			for i := range 20 {
				Expect(f.post(ctx, fmt.Sprint(i))).To(Succeed())
			}
			Expect(async.Sleep(ctx, 10*time.Second)).To(Succeed())
			Expect(f.gaps()).To(And(HaveLen(19), HaveEach(BeNumerically("~", 250*time.Millisecond, 20*time.Millisecond))))
		})
	})

	It("that fails is tried at intervals that double, up to ten minutes", func() {
		withoutFaults(100, func(ctx context.Context, f *fixture) {
			f.respond = fail
			Expect(f.post(ctx, "e1")).To(Succeed())
			Expect(async.Sleep(ctx, 40*time.Minute)).To(Succeed())
			Expect(len(f.gaps())).To(BeNumerically(">=", 12))
			for i, gap := range f.gaps() {
				longest := min(time.Second<<i, 10*time.Minute)
				// The database is read once a second.
				Expect(gap).To(And(BeNumerically(">=", longest/2), BeNumerically("<=", longest+time.Second)), "gap %d", i)
			}
		})
	})

	It("has ten seconds to answer", func() {
		withoutFaults(100, func(ctx context.Context, f *fixture) {
			f.respond = hang
			Expect(f.post(ctx, "e1")).To(Succeed())
			Expect(async.Sleep(ctx, 9*time.Second)).To(Succeed())
			Expect(f.get(ctx, "/events/e1")).To(ContainSubstring(`"attempts":0`))
			Expect(async.Sleep(ctx, 2*time.Second)).To(Succeed())
			Expect(f.get(ctx, "/events/e1")).To(ContainSubstring(`"attempts":1,"last_error":"no answer within 10s"`))
		})
	})
})

var _ = Describe("An old event", func() {
	It("is removed if it has been delivered, and kept while it is pending", func() {
		withoutFaults(100, func(ctx context.Context, f *fixture) {
			Expect(f.post(ctx, "delivered")).To(Succeed())
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			f.respond = fail
			Expect(f.post(ctx, "pending")).To(Succeed())
			Expect(async.Sleep(ctx, 4*time.Minute+50*time.Second)).To(Succeed())
			Expect(f.get(ctx, "/events/delivered")).To(ContainSubstring(`"delivered":true`))
			Expect(async.Sleep(ctx, 2*time.Minute)).To(Succeed())
			Expect(f.get(ctx, "/events/delivered")).Error().To(MatchError(ContainSubstring("404")))
			Expect(f.get(ctx, "/events/pending")).To(ContainSubstring(`"delivered":false`))
		})
	})
})

var _ = Describe("A slow client", func() {
	DescribeTable("is sent away after ten seconds",
		func(text string, answer OmegaMatcher) {
			withoutFaults(100, func(ctx context.Context, _ *fixture) {
				start := async.Now(ctx)
				Expect(io.ReadAll(sendText(ctx, text))).To(answer)
				Expect(async.Now(ctx).Sub(start)).To(BeNumerically("~", 10*time.Second, time.Second))
			})
		},
		Entry("with a 408, if it stops in the body", postHeader+"{", MatchRegexp(`(?s)^HTTP/1.1 408 .*did not arrive within 10s`)),
		Entry("without a word, if it stops in the header", "POST /events HTTP/1.1\r\n", BeEmpty()),
	)

	DescribeTable("is dropped when it stalls a body that no handler reads",
		func(request string) {
			withoutFaults(100, func(ctx context.Context, _ *fixture) {
				conn := sendText(ctx, request+" HTTP/1.1\r\nHost: service\r\nContent-Length: 2\r\n\r\n{")
				_, err := async.Timeout(ctx, 12*time.Second, func(context.Context) ([]byte, error) { return io.ReadAll(conn) })
				Expect(err).NotTo(HaveOccurred())
			})
		},
		Entry("of a request that is refused", "POST /events"),
		Entry("of an unknown route", "POST /nowhere"),
		Entry("of the health check", "GET /healthz"),
	)

	It("counts towards the limit on requests, beyond which the answer is a 503", func() {
		withoutFaults(100, func(ctx context.Context, f *fixture) {
			var last io.Closer
			for range 1024 {
				last = sendText(ctx, postHeader)
			}
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			Expect(f.get(ctx, "/subscribers")).Error().To(MatchError(MatchRegexp("503.*1024 requests are under way")))
			Expect(last.Close()).To(Succeed())
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			Expect(f.get(ctx, "/subscribers")).To(ContainSubstring("billing"))
		})
	})

	It("delays a drain by no more than that", func() {
		withoutFaults(100, func(ctx context.Context, f *fixture) {
			f.respond = hang
			Expect(f.post(ctx, "e1")).To(Succeed())
			sendText(ctx, postHeader)
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			start := async.Now(ctx)
			f.service.Cancel()
			Expect(f.service.Await(ctx)).Error().NotTo(HaveOccurred())
			Expect(async.Now(ctx).Sub(start)).To(BeNumerically("~", 9*time.Second, time.Second))
		})
	})
})
