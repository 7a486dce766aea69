package debugging_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	. "github.com/aio/aio/specs/internal/harness"
)

// The default is past what encoding/json could decode if the tree were nested.
var links = flag.Int("links", 6000, "how many tasks the specs of a long chain nest")

var _ = Describe("A very large tree", func() {
	CheckLeaks()

	It("of 100,000 like tasks is one row", func() {
		l, ctx := NewLoop()
		for range manyTasks {
			spawn(ctx, "worker", func(context.Context) error { return nil })
		}
		tree := snapshot(l)
		Expect(len(tree.Tasks)).To(Equal(manyTasks)) //nolint:ginkgolinter // HaveLen would print them all.
		Expect(rowsOf(tree)).To(Equal([]string{"worker ×100000: pending"}))
		page, _ := get(l, "")
		Expect(page).To(ContainSubstring(`"count":100000`))
		empty, _ := NewLoop()
		emptyPage, _ := get(empty, "")
		Expect(len(page) - len(emptyPage)).To(BeNumerically("<", 1000))
	})

	It("that is one chain takes room in proportion to its length, in every format", func() {
		l, ctx := NewLoop()
		spawn(ctx, "link", chain(*links))
		runUntilIdle(l)
		rows := rowsOf(snapshot(l))
		Expect(rows[len(rows)-1]).To(HaveSuffix(
			fmt.Sprintf(" [depth %d] link #%d: suspended in async.Sleep", *links-1, *links)))
		for _, query := range []string{"?format=text", "?format=json", ""} {
			body, _ := get(l, query)
			Expect(len(body)).To(BeNumerically("~", 130*(*links), 70*(*links)), query)
			if query == "?format=json" {
				Expect(json.Valid([]byte(body))).To(BeTrue(), "the decoder has a limit on nesting")
			}
		}
	})
})

// BenchmarkSnapshot takes a snapshot of 100,000 suspended tasks, and renders it as text.
func BenchmarkSnapshot(b *testing.B) {
	for _, c := range []struct {
		name string
		take func(context.Context, *async.Loop) (*inspect.Tree, error)
		opt  async.Option
	}{
		{"plain", inspect.Snapshot, async.Option{}},
		{"debug", inspect.Snapshot, async.WithDebug()},
		{"stacks", inspect.SnapshotWithStacks, async.Option{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			g := NewWithT(b)
			l, err := async.NewLoop(c.opt)
			g.Expect(err).NotTo(HaveOccurred())
			defer l.Close()
			ctx := l.Bind(b.Context())
			for range manyTasks {
				async.Spawn(ctx, sleepLong)
			}
			g.Expect(l.RunOnce()).To(Succeed())
			for b.Loop() {
				tree, err := c.take(ctx, l)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(tree.String()).To(ContainSubstring("×100000: suspended"))
			}
		})
	}
}
