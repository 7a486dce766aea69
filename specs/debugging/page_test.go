//go:build unix

package debugging_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
)

var screenshots = flag.String("screenshots", "", "a folder to save pictures of the page in")

// shop starts a tree of several levels, and stops the loop when that has settled.
func shop(ctx context.Context) error {
	orders, stock := queue.New[int](ctx, 1), lock.NewMutex(ctx)
	async.Spawn(ctx, func(ctx context.Context) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for range 8 {
				g.Spawn(func(ctx context.Context) error { _, err := orders.Get(ctx); return err }, async.Named("packer"))
			}
			return nil
		})
	}, async.Named("warehouse"))
	_ = stock.Lock(ctx)
	_ = async.Sleep(ctx, 4*time.Minute)
	async.Spawn(ctx, func(ctx context.Context) error {
		for range 1200 {
			async.Spawn(ctx, func(ctx context.Context) error {
				reserve := func(ctx context.Context) error { return stock.Lock(ctx) }
				_, err := async.Spawn(ctx, reserve, async.Named("reserve")).Await(ctx)
				return err
			}, async.Named("checkout"))
		}
		return sleepLong(ctx)
	}, async.Named("server"))
	async.Spawn(ctx, func(ctx context.Context) error {
		return async.Sleep(context.WithoutCancel(ctx), 20*time.Second)
	}, async.Named("flush")).Cancel()
	_ = async.Sleep(ctx, 12*time.Second)
	async.RunningLoop(ctx).Stop()
	return sleepLong(ctx)
}

var _ = Describe("The page, in a browser", Ordered, ContinueOnFailure, func() {
	var b *browser
	BeforeAll(func() { b = startBrowser() })

	visit := func(l *async.Loop) *httptest.Server {
		mux := http.NewServeMux()
		mux.Handle("/deep/in/aio", inspect.Handler(l))
		server := httptest.NewServer(mux)
		DeferCleanup(server.Close)
		b.open(server.URL + "/deep/in/aio")
		return server
	}
	visitShop := func() (*httptest.Server, context.Context) {
		l, ctx := NewLoop(async.WithLoop(sim.New()), async.WithDebug())
		async.Spawn(ctx, shop, async.Named("shop"))
		Expect(l.RunForever()).To(Succeed())
		return visit(l), ctx
	}
	names := func() []string { return b.texts(".name") }
	stacks := func() []string { return b.texts("pre") }
	everything := []string{"shop", "warehouse", "packer", "server", "checkout", "reserve", "flush"}

	It("shows the counters and grouped rows, and asks for nothing but itself", func() {
		server, _ := visitShop()
		Expect(names()).To(Equal(everything))
		Expect(b.texts(".count")).To(Equal([]string{"×8", "×1,200", "×1,200"}))
		Expect(b.texts("#counts div")).To(ContainElement("Tasks2,412"))
		Expect(b.requested).To(HaveEach(BeElementOf(server.URL+"/deep/in/aio", "data:,")))
		Expect(b.problems).To(BeEmpty())
	})

	It("folds and unfolds a branch at a click", func() {
		visitShop()
		b.click("tr.task:nth-child(4) .twist")
		Expect(names()).To(Equal([]string{"shop", "warehouse", "packer", "server", "flush"}))
		Expect(b.texts(`[aria-expanded="false"]`)).To(HaveExactElements(ContainSubstring("+2,400 below")))
		b.click("#fold")
		Expect(names()).To(Equal([]string{"shop"}))
		b.click("#unfold")
		Expect(names()).To(Equal(everything))
	})

	It("filters down to the matching tasks and their ancestors, inside folded branches too", func() {
		visitShop()
		b.click("#fold")
		b.click("#filter")
		b.write("mutex.LOCK suspended")
		Expect(names()).To(Equal([]string{"shop", "server", "checkout", "reserve"}))
		Expect(b.texts("#status")).To(Equal([]string{"1,200 of 2,412 tasks match"}))
		b.write(" nothing")
		Expect(names()).To(BeEmpty())
	})

	It("works by keyboard", func() {
		visitShop()
		focused := func() []string { return b.texts(":focus .name") }
		b.press("/", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowLeft")
		Expect(focused()).To(Equal([]string{"warehouse"}))
		b.press("ArrowLeft")
		Expect(names()).NotTo(ContainElement("packer"))
		b.press("ArrowRight", "ArrowRight")
		Expect(focused()).To(Equal([]string{"packer"}))
		b.press("/")
		b.write("cancelled")
		b.press("Enter")
		Expect(focused()).To(Equal([]string{"flush"}))
	})

	It("refreshes and collects stacks under its prefix, keeps its folds, and says when it cannot", func() {
		server, ctx := visitShop()
		b.click("tr.task:nth-child(4) .twist")
		spawn(ctx, "latecomer", sleepLong)
		b.click("#refresh")
		Eventually(names).Should(Equal([]string{"shop", "warehouse", "packer", "server", "flush", "latecomer"}))
		b.click("#stacks")
		Eventually(b.texts).WithArguments("td > button").ShouldNot(BeEmpty())
		b.click("tr.task:nth-child(3) button")
		Expect(stacks()).To(HaveExactElements(ContainSubstring("queue.(*Queue[...]).Get")))
		b.press("s")
		Expect(stacks()).To(BeEmpty())
		Expect(b.problems).To(BeEmpty())

		server.Close()
		b.click("#refresh")
		Eventually(b.texts).WithArguments("#notice").Should(HaveExactElements(HavePrefix("Could not refresh")))
	})

	It("shows a name as text, whatever is in it", func() {
		l, ctx := NewLoop()
		for _, name := range []string{"<script>", markup, twoLines, "<!--<script>", "{{js}}"} {
			spawn(ctx, name, sleepLong)
		}
		visit(l)
		Expect(names()).To(Equal([]string{"<script>", strconv.Quote(markup), `"first\nsecond"`, "<!--<script>", "{{js}}"}))
		Expect(eval[bool](b, `"pwned" in window || document.images.length > 0`)).To(BeFalse())
		Expect(b.problems).To(BeEmpty())
	})

	It("opens on the stack of what holds a stalled loop", func() {
		l, ctx := NewRunningLoop()
		hog := stall(ctx)
		visit(l)
		Expect(b.texts("#notice:not([hidden])")).To(HaveExactElements(HavePrefix("Partial")))
		Expect(stacks()).To(HaveExactElements(ContainSubstring(hog.line)))
		b.saveScreenshot("stalled.png")
	})

	It("draws a very long chain a part at a time, and finds its end", func() {
		l, ctx := NewLoop()
		spawn(ctx, "link", chain(*links))
		runUntilIdle(l)
		visit(l)
		Expect(names()).To(HaveLen(500))
		b.click("#more")
		Expect(names()).To(HaveLen(1000))
		b.click("#filter")
		b.write("async.Sleep")
		Expect(b.texts("#status")).To(HaveExactElements(HavePrefix("1 of ")))
		Expect(b.texts("tr.task:not(.context)")).To(HaveExactElements(ContainSubstring(fmt.Sprint("#", *links))))
		Expect(b.problems).To(BeEmpty())
	})

	It("follows the reader's light or dark scheme", func() {
		visitShop()
		background := map[string]string{}
		for _, scheme := range []string{"dark", "light"} {
			b.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
			background[scheme] = eval[string](b, `getComputedStyle(document.body).backgroundColor`)
			b.saveScreenshot(scheme + ".png")
		}
		Expect(background).To(HaveKeyWithValue("light", MatchRegexp(`^rgb\(2\d\d,`)))
		Expect(background).To(HaveKeyWithValue("dark", MatchRegexp(`^rgb\(\d\d,`)))
	})
})

func (b *browser) saveScreenshot(name string) {
	GinkgoHelper()
	if *screenshots == "" {
		return
	}
	b.do("Emulation.setDeviceMetricsOverride", object{"width": 1100, "height": 432, "deviceScaleFactor": 1, "mobile": false})
	picture := devToolsCall[struct{ Data []byte }](b, "Page.captureScreenshot", object{})
	Expect(os.WriteFile(filepath.Join(*screenshots, name), picture.Data, 0o600)).To(Succeed())
}
