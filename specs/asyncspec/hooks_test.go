package asyncspec_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

// echo starts a task that serves until its ctx ends, and returns a function that asks it something.
func echo(ctx context.Context) (ask func(context.Context) error) {
	in, out := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
	async.Spawn(ctx, func(ctx context.Context) error {
		for {
			n, err := in.Get(ctx)
			if err != nil {
				return err
			}
			out.TryPut(n)
		}
	})
	return func(ctx context.Context) error {
		in.TryPut(1)
		return ErrOf(out.Get(ctx))
	}
}

var _ = Describe("BeforeEach and AfterEach", func() {
	Describe("in nested containers", func() {
		var calls string
		note := func(name string) func(context.Context) { return func(context.Context) { calls += name + " " } }
		asyncspec.AfterEach(note("/outer1"))
		asyncspec.BeforeEach(note("outer"))
		BeforeEach(func() { calls = "plain " })
		Describe("run in Ginkgo's order", func() {
			asyncspec.It("in each run", note("body"), asyncspec.Seeds(2))
			asyncspec.BeforeEach(note("inner"))
			asyncspec.AfterEach(note("/inner"))
			const run = "outer inner body /inner /outer1 /outer2 "
			AfterEach(func() { Expect(calls).To(Equal("plain " + run + run)) })
		})
		Describe("do not reach a sibling", func() {
			asyncspec.It("which runs once", note("body"))
			AfterEach(func() { Expect(calls).To(Equal("plain outer body /outer1 /outer2 ")) })
		})
		asyncspec.AfterEach(note("/outer2"))
	})

	DescribeTableSubtree("keep the tasks of BeforeEach, and end every ctx with the run,", func(decorator asyncspec.Decorator) {
		var ask func(context.Context) error
		var given []context.Context
		use := func(ctx context.Context) {
			Expect(ask(ctx)).To(Succeed())
			given = append(given, ctx)
		}
		asyncspec.BeforeEach(func(ctx context.Context) { ask, given = echo(ctx), []context.Context{ctx} })
		asyncspec.AfterEach(use)
		asyncspec.It("through the body and AfterEach", use, decorator)
		AfterEach(func() {
			Expect(given).To(HaveLen(3))
			Expect(given).To(HaveEach(WithTransform(context.Context.Err, HaveOccurred())))
		})
	}, Entry("under seeds", asyncspec.Seeds(20)), Entry("on the real loop", asyncspec.Real()))

	Describe("are not needed for GinkgoT().TempDir,", Ordered, func() {
		var dir string
		asyncspec.It("which a simulated spec may call", func(context.Context) { dir = GinkgoT().TempDir() })
		It("and whose folder is removed", func() { Expect(dir).NotTo(Or(BeEmpty(), BeADirectory())) })
	})

	DescribeTable("AfterEach runs after", func(name, message, log string) {
		spec := cleanUps().specs[name]
		Expect(spec.Failure.Message).To(ContainSubstring(message))
		Expect(spec.Failure.Message).NotTo(ContainSubstring("second failure"))
		Expect(spec.CapturedGinkgoWriterOutput).To(Equal(log))
	}, EntryDescription("%[1]s"),
		Entry(nil, "the body's failure", "first", "inner\nserved\n"),
		Entry(nil, "a task's failure", "first", "inner\nserved\n"),
		Entry(nil, "a task's failure under seeds", "first", "inner\nserved\n"),
		Entry(nil, "a task's failure on the real loop", "first", "inner\nserved\n"),
		Entry(nil, "a panic", "panic: first", "inner\nserved\n"),
		Entry(nil, "a Skip", "first", "inner\nserved\n"),
		Entry(nil, "a deadlock", "deadlock", "inner\nclosing\n"),
		Entry(nil, "an outer BeforeEach's failure", "first", "served\n"))
})

var cleanUps = child("hooks")

var _ = fixtures("hooks", func() {
	var ask func(context.Context) error
	asyncspec.BeforeEach(func(ctx context.Context) {
		ask = echo(ctx)
		Expect(CurrentSpecReport().LeafNodeText).NotTo(ContainSubstring("BeforeEach"), "first")
	})
	asyncspec.AfterEach(func(ctx context.Context) {
		state := "served"
		if ErrOf(async.Timeout(ctx, 10*time.Second, func(ctx context.Context) (int, error) { return 0, ask(ctx) })) != nil {
			state = "closing"
		}
		GinkgoWriter.Println(state)
	})
	Describe("inner", func() {
		asyncspec.AfterEach(func(ctx context.Context) {
			Expect(async.Sleep(ctx, time.Millisecond)).To(Succeed())
			GinkgoWriter.Println("inner")
			Fail("second failure")
		})
		taskFails := func(ctx context.Context) { inTask(ctx, func() { Fail("first") }) }
		asyncspec.It("the body's failure", func(context.Context) { Fail("first") })
		asyncspec.It("a task's failure", taskFails)
		asyncspec.It("a task's failure under seeds", taskFails, asyncspec.Seeds(3))
		asyncspec.It("a task's failure on the real loop", taskFails, asyncspec.Real())
		asyncspec.It("a panic", func(context.Context) { panic("first") })
		asyncspec.It("a Skip", func(context.Context) { Skip("first") })
		asyncspec.It("a deadlock", func(ctx context.Context) { _ = Forever(ctx) })
		asyncspec.It("an outer BeforeEach's failure", func(context.Context) { GinkgoWriter.Println("body") })
	})
})
