package files_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
)

// inBubbles returns the body of a spec that runs main under Goroutines, on some seeds.
func inBubbles(seeds int, main func(context.Context)) func() {
	return func() {
		asynctest.Explore(GinkgoT(), seeds, func(ctx context.Context) error {
			main(ctx)
			return nil
		}, asynctest.Goroutines(SuiteT()))
	}
}

// beside calls fn on a plain goroutine, and returns a function that suspends the task until fn has returned its error.
func beside(ctx context.Context, fn func() error) (join func() error) {
	result := make(chan error, 1)
	go func() { result <- fn() }()
	return func() error {
		err, _, waitErr := async.Recv(ctx, result)
		Expect(waitErr).NotTo(HaveOccurred())
		return err
	}
}

var _ = Describe("A simulated disk under Goroutines", func() {
	It("takes no longer for a task's call than without them", inBubbles(20, func(ctx context.Context) {
		for range 10 {
			start := time.Now()
			Must(file.Stat(ctx, "/"))
			Expect(time.Since(start)).To(And(BeNumerically(">", 0), BeNumerically("<=", time.Millisecond)))
		}
	}))

	It("serves goroutines that hold a mutex across their calls", inBubbles(5, func(ctx context.Context) {
		f := Must(file.OpenFile(ctx, "log", os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_SYNC, 0o666))
		logger := log.New(f, "", 0)
		Expect(beside(ctx, func() error {
			var writers sync.WaitGroup
			for range 8 {
				writers.Go(func() {
					for range 50 {
						logger.Print("line")
					}
				})
			}
			writers.Wait()
			return f.Close()
		})()).To(Succeed())
		Expect(contents(ctx, "log")).To(Equal(strings.Repeat("line\n", 400)))
	}))

	It("lets time pass for a goroutine that writes without end, and fails its files for good at a crash",
		inBubbles(2, func(ctx context.Context) {
			h := simnet.NewHost(ctx, "n1")
			before := on(ctx, h)
			f := Must(file.Create(before, "/f"))
			Expect(syncName(before, "/")).To(Succeed())
			acknowledged := 0
			join := beside(ctx, func() error {
				for {
					if err := steps(func() error { return ErrOf(io.WriteString(f, "x")) }, f.Sync); err != nil {
						return err
					}
					acknowledged++
				}
			})
			Pause(ctx, 50*time.Millisecond)
			h.Crash()
			err := join()
			Expect(err).To(MatchError(syscall.EIO))
			var temporary interface{ Temporary() bool }
			Expect(errors.As(err, &temporary) && temporary.Temporary()).To(BeFalse())
			Expect(contents(on(ctx, h), "/f")).To(HavePrefix(strings.Repeat("x", acknowledged)))
			Expect(beside(ctx, f.Sync)()).To(MatchError(syscall.EIO))
			Expect(beside(ctx, func() error { return ErrOf(file.Open(before, "/f")) })()).To(MatchError(syscall.EIO))
		}))

	It("may lose a goroutine's writes in a crash", func() {
		Expect(outcomes(func(ctx context.Context) string {
			return afterCrash(ctx, "old", func(ctx context.Context) {
				f := Must(file.OpenFile(ctx, "f", os.O_WRONLY, 0))
				Expect(beside(ctx, func() error { return ErrOf(io.WriteString(f, "new")) })()).To(Succeed())
			})
		}, asynctest.Goroutines(SuiteT()))).To(haveOnlyKeys("f=old;", "f=new;"))
	})

	It("may fail a goroutine's writes under DiskFaults", func() {
		Expect(outcomes(func(ctx context.Context) string {
			return fmt.Sprint(beside(ctx, func() error { return file.WriteFile(ctx, "f", []byte("data"), 0o666) })())
		}, asynctest.Goroutines(SuiteT()), asynctest.DiskFaults())).To(haveOnlyKeys(
			"<nil>", "write f: "+syscall.EIO.Error(), "write f: "+syscall.ENOSPC.Error()))
	})
})
