//go:build unix

package debugging_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

const (
	// longerThanInterval is enough for a small program's page to ask again, if it is going to.
	longerThanInterval = 1300 * time.Millisecond
	// pagePatience covers the time that the page gives a server which does not answer.
	pagePatience = 30 * time.Second
	// glance is how often a spec looks at the page while it waits.
	glance = 50 * time.Millisecond
)

// followSpecs declares the specs of the page over time. They share the browser of the other page specs.
func followSpecs(shared func() *browser) {
	var b *browser
	BeforeEach(func() { b = shared() })

	soon := func(read any, args ...any) AsyncAssertion {
		return Eventually(read, pagePatience, glance).WithArguments(args...)
	}
	requests := func() int {
		b.names() // The browser's events arrive with a reply.
		return len(b.requested)
	}

	It("changes without a click, says when its data was taken, and stands still while paused", func() {
		l, ctx := NewRunningLoop()
		ada := spawn(ctx, "ada", sleepLong)
		b.visit(l)
		soon(b.names).Should(Equal([]string{"ada"}))
		Expect(b.text("#taken")).To(MatchRegexp(`^Taken at \d+:\d\d:\d\d.* every 1 s$`))
		ada.Cancel()
		spawn(ctx, "bob", sleepLong)
		soon(b.names).Should(Equal([]string{"bob"}))

		b.click("#pause")
		spawn(ctx, "cy", sleepLong)
		Consistently(b.names, longerThanInterval, glance).Should(Equal([]string{"bob"}))
		Expect(b.text("#taken")).To(HaveSuffix("Paused"))
		b.click("#pause")
		soon(b.names).Should(Equal([]string{"bob", "cy"}))
		Expect(b.problems).To(BeEmpty())
	})

	It("asks nothing while its tab is hidden", func() {
		l, ctx := NewLoop()
		b.visit(l)
		other := devToolsCall[struct{ TargetID string }](b, "Target.createTarget", object{"url": "about:blank"})
		soon(eval[bool], b, `document.hidden && !request`).Should(BeTrue())
		spawn(ctx, "latecomer", sleepLong)
		Consistently(requests, longerThanInterval, glance).Should(Equal(requests()))
		b.do("Target.closeTarget", object{"targetId": other.TargetID})
		b.do("Page.bringToFront", object{})
		soon(b.names).Should(Equal([]string{"latecomer"}))
	})

	It("keeps its folds, open stacks and filter", func() {
		_, ctx := b.visitShop()
		b.click("#stacks")
		soon(b.texts, ".stack-toggle").ShouldNot(BeEmpty())
		b.filter("suspended")
		b.click("tr.task:nth-child(4) .twist")
		b.click("tr.task:nth-child(3) .stack-toggle")
		spawn(ctx, "not suspended", sleepLong)
		spawn(ctx, "filtered out", sleepLong)
		b.click("#refresh")
		soon(b.names).Should(Equal([]string{"shop", "warehouse", "packer", "server", "flush", "not suspended"}))
		Expect(b.stacks()).To(HaveExactElements(ContainSubstring("queue.(*Queue[...]).Get")))
		b.click("tr.task:nth-child(3) .name")
		b.press("s")
		Expect(b.stacks()).To(BeEmpty())
		Expect(b.problems).To(BeEmpty())
	})

	It("never lets an older reply replace a newer one", func() {
		l, ctx := NewLoop()
		site := b.visit(l)
		b.click("#pause")
		slow := newBlocker()
		site.answerWith(func(w http.ResponseWriter, r *http.Request) {
			site.answerWith(site.page.ServeHTTP)
			old := httptest.NewRecorder()
			site.page.ServeHTTP(old, r)
			slow.block()
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.Copy(w, old.Body)
		})
		b.click("#refresh")
		Eventually(slow.entered).Should(BeClosed())
		spawn(ctx, "newer", sleepLong)
		b.click("#refresh")
		soon(b.names).Should(Equal([]string{"newer"}))
		slow.release()
		Consistently(b.names, 6*glance, glance).Should(Equal([]string{"newer"}))
	})

	It("says that contact is lost and why, keeps its data, and recovers by itself", func() {
		l, ctx := NewLoop()
		spawn(ctx, "survivor", sleepLong)
		site := b.visit(l)
		for _, fault := range []struct {
			reason string
			answer http.HandlerFunc
		}{
			{"status 502", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }},
			{"sign-in page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in") }},
			{"cannot be reached", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
			{"sign-in page", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) }},
			{"no answer in 5 s", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		} {
			site.answerWith(fault.answer)
			b.click("#refresh")
			soon(b.text, "#contact").Should(And(HavePrefix("Contact is lost"), ContainSubstring(fault.reason)))
			Expect(b.names()).To(Equal([]string{"survivor"}))
		}
		b.saveScreenshot("lost.png")
		site.answerWith(site.page.ServeHTTP)
		soon(b.text, "#contact").Should(BeEmpty())
	})

	It("calls a loop busy, blames no task and draws the charts, when many tasks each take a short step", func() {
		l, ctx := NewRunningLoop()
		for range 300 {
			spawn(ctx, "worker", func(ctx context.Context) error {
				for ctx.Err() == nil {
					time.Sleep(time.Millisecond)
					_ = async.Yield(ctx)
				}
				return nil
			})
		}
		b.visit(l)
		// The first workers can keep the loop busy for a while before it has taken in the last.
		soon(b.text, "#tasks-now").Should(Equal("300"))
		soon(b.text, "#notice").Should(MatchRegexp(`^The loop is busy: .* (9\d|100)% of the time`))
		Expect(eval[[]float64](b, `Array.from(document.querySelectorAll("path"), (p) => p.getBBox().height)`)).To(
			HaveExactElements(BeNumerically(">", 90), BeNumerically(">", 90)))
		b.saveScreenshot("busy.png")
	})

	It("names the task that stalls the loop, its line and for how long, whatever the filter", func() {
		l, ctx := NewRunningLoop()
		spawn(ctx, "bystander", sleepLong)
		hog := stall(ctx)
		b.visit(l)
		Expect(b.text("#tasks-now")).To(Equal("2"))
		b.filter("bystander")
		soon(b.text, "#notice").Should(MatchRegexp(`stalled: task .hog. #2 has held it for at least [1-9][\d.]* s, at %s`, hog.line))
		b.click("#stalls button")
		Expect(b.text("#culprit")).To(ContainSubstring(hog.line))
		b.saveScreenshot("stalled.png")

		hog.release()
		soon(b.names).Should(Equal([]string{"bystander"}))
		Expect(b.text("#notice")).NotTo(ContainSubstring("stalled"))
	})

	It("keeps still while stalls come and go, and lists them with task, line and time", func() {
		l, ctx := NewRunningLoop(async.WithStallLimit(0))
		spawn(ctx, "bystander", sleepLong)
		b.visit(l)
		top := func() float64 { return eval[float64](b, `document.querySelector("table").getBoundingClientRect().top`) }
		before := top()
		for _, name := range []string{"hog", strings.Repeat("long", 600)} {
			hog := newBlocker()
			spawn(ctx, name, hog.task)
			Eventually(hog.entered).Should(BeClosed())
			b.click("#refresh")
			soon(b.text, "#notice").Should(And(ContainSubstring(name[:3]), ContainSubstring(hog.line)))
			Expect(len(b.text("#notice"))).To(BeNumerically("<", 200))
			Expect(top()).To(Equal(before))
			b.saveScreenshot("stalls.png")
			hog.release()
			b.click("#refresh")
			soon(b.text, "#notice").ShouldNot(ContainSubstring("stalled"))
			Expect(top()).To(Equal(before))
		}
		Expect(b.texts("#stalls button")).To(ContainElements(
			MatchRegexp(`^\d+:\d\d:\d\d.*(long)+…#3suite_test.go:\d+≥ [\d.]+ s$`), ContainSubstring("hog#2suite_test.go:")))
	})

	It("shows each started loop under a heading that folds, and names the one that stalls", func() {
		l, ctx := NewRunningLoop()
		spawn(ctx, "server", sleepLong)
		_, first := startLoop(ctx)
		second, secondCtx := startLoop(ctx)
		startLoop(ctx)
		spawn(first, "ada", sleepLong)
		spawn(secondCtx, "bob", sleepLong)
		b.visit(l)
		soon(b.names).Should(Equal([]string{"server", "loop 1", "ada", "loop 2", "bob", "loop 3"}))
		soon(b.text, "#status").Should(Equal("3 tasks in 3 rows"))
		Expect(b.text("#tasks-now")).To(Equal("3"))
		b.click("tr.heading .name")

		hog := stall(secondCtx)
		soon(b.text, "#notice").Should(And(HavePrefix("Loop 2 is stalled"), ContainSubstring(hog.line)))
		Expect(b.names()).To(Equal([]string{"server", "loop 1", "loop 2", "bob", "loop 3"}))
		Expect(b.texts("#stalls .who")).To(ContainElement("hog on loop 2"))
		b.saveScreenshot("loops.png")
		hog.release()
		Expect(second.Close()).To(Succeed())
		soon(b.names).Should(Equal([]string{"server", "loop 1", "loop 3"}))
		b.filter("ada")
		Expect(b.names()).To(Equal([]string{"loop 1", "ada"}))
		Expect(b.problems).To(BeEmpty())
	})

	It("gives no hint to pass WithDebug to a loop that has it, while a callback stalls", func() {
		l, _ := NewRunningLoop(async.WithDebug())
		hog := newBlocker()
		l.CallSoon(hog.block)
		Eventually(hog.entered).Should(BeClosed())
		b.visit(l)
		Expect(b.text("#notice")).To(ContainSubstring("a callback has held it"))
		Expect(b.text("footer")).NotTo(ContainSubstring("WithDebug"))
	})

	It("moves the focus to a neighbour when the focused task ends", func() {
		l, ctx := NewLoop()
		var third *async.Task[struct{}]
		for _, name := range []string{"a", "b", "c", "d"} {
			if t := spawn(ctx, name, sleepLong); name == "c" {
				third = t
			}
		}
		runUntilIdle(l)
		b.visit(l)
		b.click("tr.task:nth-child(3) .name")
		third.Cancel()
		Expect(l.RunOnce()).To(Succeed())
		runUntilIdle(l)
		soon(b.names).Should(Equal([]string{"a", "b", "d"}))
		Expect(b.texts(":focus .name")).To(Equal([]string{"d"}))
	})

	It("opens a shared row, where the one task that stays stands first, also without WithDebug", func() {
		l, ctx := NewLoop()
		spawn(ctx, "GET /orders", sleepLong)
		quick := spawn(ctx, "GET /orders", sleepLong)
		runUntilIdle(l)
		b.visit(l)
		b.click("button.count")
		quick.Cancel()
		spawn(ctx, "GET /orders", sleepLong)
		runUntilIdle(l)
		soon(b.text, "tr.members").Should(MatchRegexp(`^#1\tat least [\d.]+ s old\n#3`))
	})
}
