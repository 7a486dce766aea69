package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/web"
)

const ms = time.Millisecond

var (
	errDown = errors.New("down")
	whole   = Page{
		User: User{"Ada", "gold"}, Cart: Cart{[]string{"tea", "cups"}}, Quote: Quote{800},
		Offers:  Optional[[]Offer]{Value: []Offer{{"a gold teapot"}}},
		Notices: Optional[[]Notice]{Value: []Notice{{"Your parcel is on its way"}}},
	}
)

// reply is how long a call of a back end takes, and how it fails.
type reply struct {
	after time.Duration
	err   error
}

// script has the replies of each back end, in the order of its calls. Any other call succeeds after 10 ms.
type script map[string][]reply

// backends returns back ends that follow s, for a task or for a goroutine.
func (s script) backends() backends {
	var mu sync.Mutex
	calls := map[string]int{}
	return fakes(func(ctx context.Context, name string) error {
		mu.Lock()
		r := reply{after: 10 * ms}
		if calls[name] < len(s[name]) {
			r = s[name][calls[name]]
		}
		calls[name]++
		mu.Unlock()
		if err := async.Sleep(ctx, r.after); err != nil {
			return err
		}
		return r.err
	})
}

// fakes returns back ends that answer with the parts of whole, after call has returned.
func fakes(call func(ctx context.Context, name string) error) backends {
	return backends{
		user: func(ctx context.Context, _ string) (User, error) { return whole.User, call(ctx, "user") },
		cart: func(ctx context.Context, _ string) (Cart, error) { return whole.Cart, call(ctx, "cart") },
		notices: func(ctx context.Context, _ string) ([]Notice, error) {
			return whole.Notices.Value, call(ctx, "notices")
		},
		offers: func(ctx context.Context, _ User) ([]Offer, error) { return whole.Offers.Value, call(ctx, "offers") },
		quote:  func(ctx context.Context, _ User, _ Cart) (Quote, error) { return whole.Quote, call(ctx, "quote") },
	}
}

var (
	hangs, fails = reply{after: time.Hour}, reply{10 * ms, errDown}

	scenarios = []struct {
		name    string
		script  script
		takes   time.Duration
		err     error
		missing [2]string // of the offers and the notices
	}{
		{name: "all answer", takes: 20 * ms},
		{name: "the offers do not wait for the cart", script: script{"cart": {{after: 100 * ms}}, "offers": {{after: 90 * ms}}}, takes: 110 * ms},
		{name: "the first quote hangs", script: script{"quote": {hangs}}, takes: 70 * ms},
		{name: "two quotes fail", script: script{"quote": {fails, fails}}, takes: 40 * ms},
		{name: "every quote fails", script: script{"quote": {fails, fails, fails}}, takes: 40 * ms, err: errDown},
		{name: "every quote hangs", script: script{"quote": {hangs, hangs, hangs}}, takes: pageLimit, err: context.DeadlineExceeded},
		{name: "the user fails", script: script{"user": {fails}, "cart": {hangs}, "notices": {hangs}}, takes: 10 * ms, err: errDown},
		{name: "the cart fails", script: script{"cart": {fails}, "user": {hangs}}, takes: 10 * ms, err: errDown},
		{
			name: "the optional parts hang and fail", script: script{"offers": {hangs}, "notices": {fails}},
			takes: 210 * ms, missing: [2]string{"context deadline exceeded", "down"},
		},
		{
			name: "only the offers outlast the page's limit", script: script{"user": {{after: 900 * ms}}, "offers": {hangs}},
			takes: pageLimit, missing: [2]string{"context deadline exceeded", ""},
		},
	}
)

func TestScenarios(t *testing.T) {
	for _, s := range scenarios {
		check := func(ctx context.Context, t *testing.T, page pageFunc) {
			g, start, want := NewWithT(t), async.Now(ctx), whole
			got, err := page(ctx, "ada")
			g.Expect(async.Now(ctx).Sub(start)).To(BeNumerically("~", s.takes, 5*ms)) // A seed makes timers late.
			if s.err != nil {
				g.Expect(err).To(MatchError(s.err))
				return
			}
			if s.missing[0] != "" {
				want.Offers = Optional[[]Offer]{Missing: s.missing[0]}
			}
			if s.missing[1] != "" {
				want.Notices = Optional[[]Notice]{Missing: s.missing[1]}
			}
			g.Expect(got, err).To(Equal(want))
		}
		t.Run(s.name+"/aio", func(t *testing.T) {
			asynctest.Explore(t, 50, func(ctx context.Context) error {
				check(ctx, t, s.script.backends().page)
				return nil
			})
		})
		t.Run(s.name+"/errgroup", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { check(t.Context(), t, s.script.backends().twinPage) })
		})
	}
}

// wiring returns the two versions of the fan-out over the back ends that connect makes from a client.
func wiring(tb testing.TB, connect func(*http.Client) backends) (aio, twin pageFunc) {
	loop, err := async.Start(tb.Context())
	NewWithT(tb).Expect(err).NotTo(HaveOccurred())
	tb.Cleanup(func() { NewWithT(tb).Expect(loop.Close()).To(Succeed()) })
	plain := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	tb.Cleanup(plain.CloseIdleConnections)
	return onLoop(loop, connect(web.NewClient(loop.Bind(tb.Context())))), connect(plain).twinPage
}

func overLoopback(tb testing.TB) func(*http.Client) backends {
	server := httptest.NewServer(demo(func(string) time.Duration { return 0 }))
	tb.Cleanup(server.Close)
	return func(c *http.Client) backends { return overHTTP(c, server.URL) }
}

func TestOverHTTP(t *testing.T) {
	g := NewWithT(t)
	page, _ := wiring(t, overLoopback(t))
	get := func(path string) func() string {
		return func() string {
			w := httptest.NewRecorder()
			routes(page).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
			body, _ := io.ReadAll(w.Body)
			return w.Result().Status + " " + string(body)
		}
	}
	// The page's limits are in real time here, so a busy machine may take several tries.
	g.Eventually(get("/page/ada")).WithTimeout(time.Minute).Should(Equal(`200 OK {"user":{"name":"Ada","tier":"gold"},` +
		`"cart":{"items":["tea","cups"]},"quote":{"cents":800},"offers":{"value":[{"item":"a gold teapot"}]},` +
		`"notices":{"value":[{"text":"Your parcel is on its way"}]}}` + "\n"))
	g.Eventually(get("/page/eve%26id=ada")).WithTimeout(time.Minute).Should(Equal("404 Not Found user: not found\n"))
}

// BenchmarkPage makes pages from eight goroutines for each core. With back ends that answer at once it times the fan-out alone.
func BenchmarkPage(b *testing.B) {
	instant := func(*http.Client) backends { return fakes(func(context.Context, string) error { return nil }) }
	for _, over := range []struct {
		name    string
		connect func(*http.Client) backends
	}{{"instant", instant}, {"http", overLoopback(b)}} {
		aio, twin := wiring(b, over.connect)
		b.Run(over.name+"/aio", func(b *testing.B) { makePages(b, aio) })
		b.Run(over.name+"/errgroup", func(b *testing.B) { makePages(b, twin) })
	}
}

func makePages(b *testing.B, page pageFunc) {
	b.ReportAllocs()
	b.SetParallelism(8)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			ctx, cancel := context.WithCancel(context.Background()) // This is what net/http gives a handler.
			p, err := page(ctx, "ada")
			cancel()
			if err != nil || p.Quote != whole.Quote {
				b.Errorf("got %+v and %v", p, err)
				return
			}
		}
	})
}
