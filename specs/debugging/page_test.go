//go:build unix

package debugging_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

// batch is how many rows the page draws at a time.
const batch = 200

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

	Describe("as it follows the program", func() { followSpecs(func() *browser { return b }) })

	names := func() []string { return b.names() }
	everything := []string{"shop", "warehouse", "packer", "server", "checkout", "reserve", "flush"}

	It("shows the counters and grouped rows, and asks for nothing but itself", func() {
		site, _ := b.visitShop()
		Expect(names()).To(Equal(everything))
		Expect(b.texts(".count")).To(Equal([]string{"×8", "×1,200", "×1,200"}))
		Expect(b.texts("#counts div")).To(ContainElement("Timers3"))
		Expect(b.text("#tasks-now")).To(Equal("2,412"))
		Expect(b.requested).To(HaveEach(Or(HavePrefix(site.URL+pagePath), Equal("data:,"))))
		Expect(b.problems).To(BeEmpty())
	})

	It("folds and unfolds a branch at a click", func() {
		b.visitShop()
		b.click("tr.task:nth-child(4) .twist")
		Expect(names()).To(Equal([]string{"shop", "warehouse", "packer", "server", "flush"}))
		Expect(b.texts(`tr[aria-expanded="false"]`)).To(HaveExactElements(ContainSubstring("+2,400 below")))
		b.click("#fold")
		Expect(names()).To(Equal([]string{"shop"}))
		b.click("#unfold")
		Expect(names()).To(Equal(everything))
	})

	It("filters down to the matching tasks and their ancestors, inside folded branches too", func() {
		b.visitShop()
		b.click("#fold")
		b.click("#filter")
		b.write("mutex.LOCK suspended")
		Expect(names()).To(Equal([]string{"shop", "server", "checkout", "reserve"}))
		Expect(b.texts("#status")).To(Equal([]string{"1,200 of 2,412 tasks match"}))
		b.write(" nothing")
		Expect(names()).To(BeEmpty())
	})

	It("works by keyboard", func() {
		b.visitShop()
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

	It("finds one task of a grouped row by its #id", func() {
		l, ctx := NewLoop()
		for i := range 200 {
			spawn(ctx, []string{"odd", "even"}[i%2], sleepLong)
		}
		b.visit(l)
		b.filter("#12")
		Expect(b.texts("tr.task")).To(HaveExactElements(And(ContainSubstring("even#12"), ContainSubstring("one of 100"))))
		Expect(b.text("#status")).To(Equal("1 of 200 tasks match"))
		b.filter("#201")
		Expect(names()).To(BeEmpty())
	})

	It("lists the oldest tasks of a shared row, with their ages", func() {
		b.visitShop()
		b.click("tr.task:nth-child(5) button.count")
		Expect(strings.Split(strings.Join(b.texts("tr.members"), ""), "\n")).To(And(
			HaveLen(11), ContainElement(MatchRegexp(`^#\d+\t12s$`)), ContainElement("and 1,190 newer")))
		b.saveScreenshot("members.png")
		b.press("o")
		Expect(b.texts("tr.members")).To(BeEmpty())
	})

	It("finds a row by any text that it shows", func() {
		b.visitShop()
		for text, name := range map[string]string{"for reserve": "checkout", "×8": "packer", "×1200 for": "checkout", "4m12s queue": "packer"} {
			b.filter(text)
			Expect(b.texts("tr.task:not(.context) .name")).To(Equal([]string{name}), text)
		}
		l, ctx := NewLoop()
		for range 302 {
			spawn(ctx, "crowd", sleepLong)
		}
		spawn(ctx, "last", sleepLong)
		b.visit(l)
		b.filter("303")
		Expect(names()).To(Equal([]string{"last"}))
		b.filter("150")
		Expect(b.texts("tr.task")).To(HaveExactElements(ContainSubstring("crowd#150")))
	})

	It("keeps its query in the links to text and JSON", func() {
		l, _ := NewLoop()
		site := b.visit(l)
		site.answerWith(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("token") != "t" {
				http.Error(w, "no token", http.StatusForbidden)
				return
			}
			site.page.ServeHTTP(w, r)
		})
		for link, text := range map[string]string{"#text": "tasks 0,", "#json": `"tasks":0`} {
			b.open(site.URL + pagePath + "?token=t")
			b.open(eval[string](b, `document.querySelector("`+link+`").href`))
			Expect(b.text("body")).To(ContainSubstring(text))
		}
	})

	It("spells out a name that would be blank or read backwards", func() {
		l, ctx := NewLoop()
		for _, name := range []string{"   ", "\u200b", "safe\u202eexe.txt", "שלום"} {
			spawn(ctx, name, sleepLong)
		}
		b.visit(l)
		Expect(names()).To(Equal([]string{`"   "`, `"\u{200b}"`, `safe\u{202e}exe.txt`, "שלום"}))
		Expect(snapshot(l).String()).To(And(ContainSubstring(`"   " #1`), ContainSubstring(`"safe\u202eexe.txt" #3`)))
	})

	It("shows a name as it is and as text, and finds it, whatever is in it", func() {
		l, ctx := NewLoop()
		awkward := []string{"<script>", markup, twoLines, "<!--<script>", "{{js}}", "{{data}}", `say "hi"`, `C:\temp`,
			"👩\u200d👩\u200d👧 family", "wide\u3000space", "no\u00a0break"}
		for _, name := range awkward {
			spawn(ctx, name, sleepLong)
		}
		b.visit(l)
		Expect(names()).To(Equal(awkward))
		for _, name := range awkward[6:] {
			b.filter(name)
			Expect(names()).To(Equal([]string{name}))
		}
		Expect(eval[bool](b, `"pwned" in window || document.images.length > 0`)).To(BeFalse())
		Expect(b.problems).To(BeEmpty())
	})

	It("says how to get lines and stacks while they are off", func() {
		l, ctx := NewLoop()
		spawn(ctx, "worker", sleepLong)
		b.visit(l)
		Expect(b.text("footer")).To(And(ContainSubstring("async.WithDebug()"), ContainSubstring("Stacks are off")))
		b.visitShop()
		b.click("#stacks")
		Expect(b.text("footer")).NotTo(ContainSubstring("are off"))
	})

	DescribeTable("keeps in sight what a task with a long name waits for, and where", func(width int) {
		l, ctx := NewLoop(async.WithDebug())
		spawn(ctx, strings.Repeat("GET/a/very/long/path", 30), func(ctx context.Context) error {
			return AwaitErr(ctx, spawn(ctx, strings.Repeat("another long name ", 30), sleepLong))
		})
		runUntilIdle(l)
		b.resize(width, 1000)
		b.visit(l)
		inSight := eval[[]string](b, `Array.from(document.querySelectorAll("td .code")).filter((e) => {
			const box = e.getBoundingClientRect();
			return box.right <= document.documentElement.clientWidth && e.contains(document.elementFromPoint(box.right - 2, box.bottom - 2));
		}).map((e) => e.textContent)`)
		Expect(inSight).To(HaveExactElements("task.Task.Await", ContainSubstring(".go:"), "async.Sleep", HavePrefix("suite_test.go:")))
		Expect(eval[int](b, `document.documentElement.scrollWidth`)).To(BeNumerically("<=", width))
		b.saveScreenshot(fmt.Sprintf("long-names-%d.png", width))
	}, Entry("on a desktop", desktop), Entry("on a phone", phone))

	It("fits a phone's width, with large counters too", func() {
		b.resize(phone, 800)
		b.visitShop()
		Expect(eval[int](b, `document.documentElement.scrollWidth`)).To(BeNumerically("<=", phone))
		b.saveScreenshot("phone.png")
	})

	It("draws no more than a batch of 20,000 different tasks, however many the filter leaves", func() {
		l, ctx := NewLoop()
		for i := range 20_000 {
			spawn(ctx, fmt.Sprint("client-", i), Noop)
		}
		b.visit(l)
		b.filter("client-1")
		Expect(b.text("#status")).To(Equal("11,111 of 20,000 tasks match"))
		Expect(names()).To(HaveLen(batch))
		Expect(b.text("#taken")).To(HaveSuffix("every 6 s"))
	})

	It("draws a very long chain a part at a time, and finds its end", func() {
		l, ctx := NewLoop()
		spawn(ctx, "link", chain(*links))
		runUntilIdle(l)
		b.visit(l)
		Expect(names()).To(HaveLen(batch))
		b.click("#more")
		Expect(names()).To(HaveLen(2 * batch))
		b.click("#filter")
		b.write("async.Sleep")
		Expect(b.texts("#status")).To(HaveExactElements(HavePrefix("1 of ")))
		Expect(b.texts("tr.task:not(.context)")).To(HaveExactElements(ContainSubstring(fmt.Sprint("#", *links))))
		Expect(b.problems).To(BeEmpty())
	})

	It("follows the reader's light or dark scheme", func() {
		b.visitShop()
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
