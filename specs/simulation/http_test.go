package simulation_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// postUntilAnswered sends an order to the host "shop" again and again, until it has an answer or ctx ends.
func postUntilAnswered(ctx context.Context, client *http.Client, order string) error {
	post := func(ctx context.Context) error {
		response, err := client.Do(Must(http.NewRequestWithContext(ctx, http.MethodPost, "http://shop/", strings.NewReader(order))))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return want("the status", response.StatusCode, http.StatusOK)
	}
	for timeout.Do(ctx, patience, post) != nil {
		if err := async.Sleep(ctx, patience/10); err != nil {
			return err
		}
	}
	return nil
}

type httpServer func(context.Context, http.Handler) error

func serveByNetHTTP(ctx context.Context, h http.Handler) error {
	l, err := gonet.Listen(ctx, "tcp", ":80")
	if err != nil {
		return err
	}
	return web.Serve(ctx, l, &http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute})
}

func serveOnLoop(ctx context.Context, h http.Handler) error { return web.ListenAndServe(ctx, ":80", h) }

// retriedOrders has net/http carry three orders to a shop under Chaos. The twin's shop knows an order again.
func retriedOrders(fixed bool, serve httpServer) Proc {
	return func(ctx context.Context) error {
		shop, buyer := simnet.NewHost(ctx, "shop"), simnet.NewHost(ctx, "buyer")
		buyer.SetLink(shop, simnet.Link{MaxDelay: 50 * time.Millisecond})
		shop.SetLink(buyer, simnet.Link{MaxDelay: 50 * time.Millisecond})
		known, shipped := map[string]bool{}, 0
		ship := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch order, err := io.ReadAll(r.Body); {
			case err != nil:
				w.WriteHeader(http.StatusBadRequest)
			case !fixed || !known[string(order)]:
				known[string(order)] = true
				shipped++
			}
		})
		buying := buyer.Spawn(func(ctx context.Context) (err error) {
			client := web.NewClient(ctx)
			for _, order := range []string{"tea", "milk", "sugar"} {
				err = postUntilAnswered(ctx, client, order)
			}
			return err
		})
		err := simnet.Chaos(ctx, time.Second, 100*time.Millisecond, func(h *simnet.Host) {
			h.Spawn(func(ctx context.Context) error { return serve(ctx, ship) })
		}, shop)
		if err == nil {
			err = AwaitErr(ctx, buying)
		}
		if err != nil {
			return err
		}
		return want("each order's being shipped once", shipped == 3, true)
	}
}

var _ = Describe("A program on net/http, with Goroutines and every fault", func() {
	options := func() []asynctest.Option {
		return []asynctest.Option{asynctest.Goroutines(SuiteT()), asynctest.MaxDelay(2 * patience), asynctest.NetworkFaults()}
	}

	It("is caught shipping an order twice, and the report has few faults", func() {
		report := RecordExplore(200, retriedOrders(false, serveByNetHTTP), options()...).Fatal
		Expect(report).To(ContainSubstring("shipped once is false"))
		Expect(len(departures(report))).To(BeNumerically("~", 4, 3), report)
	})

	It("is caught in the same way when its server is on the loop", func() {
		Expect(RecordExplore(200, retriedOrders(false, serveOnLoop), options()...).Fatal).To(ContainSubstring("shipped once is false"))
	})

	It("passes once the shop knows an order again", func() {
		runs := 20
		if *full {
			runs = 1000
		}
		asynctest.Explore(GinkgoT(), runs, retriedOrders(true, serveByNetHTTP), options()...)
		asynctest.Explore(GinkgoT(), runs, retriedOrders(true, serveOnLoop), options()...)
	})
})
