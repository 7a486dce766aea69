package core_test

import (
	"context"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("A loop that was driven on a locked thread", func() {
	It("goes on in main after an init function, or says why it cannot", NodeTimeout(5*time.Minute), func(ctx context.Context) {
		output := Must(Command(ctx, Build("specs/core/testdata/initlock")).CombinedOutput())
		Expect(strings.Split(strings.TrimSpace(string(output)), "\n")).To(HaveExactElements(
			"<nil>", "<nil>",
			And(HavePrefix("async.Loop.RunOnce: "), ContainSubstring("init functions")),
			And(HavePrefix("async.Loop.Close: "), ContainSubstring("init functions")),
		))
	})

	It("closes once the lock is gone, as it is after a callback from C, if its tasks are done", func() {
		Expect(MustReceive(OnGoroutine(func() error {
			l := Must(async.NewLoop())
			for range 3 {
				runtime.LockOSThread()
				t := async.Spawn(l.Bind(context.Background()), Noop)
				Expect(l.RunOnce()).To(Succeed())
				runtime.UnlockOSThread()
				Expect(t.IsDone()).To(BeTrue())
			}
			return l.Close()
		}))).To(Succeed())
	})
})
