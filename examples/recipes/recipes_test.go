package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/time/rate"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/timeout"
)

var errBusy = errors.New("busy")

func explore(t *testing.T, test func(context.Context, Gomega)) {
	t.Helper()
	asynctest.Explore(t, 200, func(ctx context.Context) error {
		test(ctx, NewWithT(t))
		return nil
	})
}

func TestRetry(t *testing.T) {
	explore(t, func(ctx context.Context, g Gomega) {
		calls, start := 0, async.Now(ctx)
		succeedAt := func(n int) func(context.Context) (int, error) {
			calls = 0
			return func(context.Context) (int, error) {
				calls++
				if calls != n {
					return 0, errBusy
				}
				return calls, nil
			}
		}
		g.Expect(retry(ctx, 5, succeedAt(3))).To(Equal(3))
		g.Expect(async.Now(ctx).Sub(start)).To(BeNumerically("<=", 302*time.Millisecond))
		g.Expect(retry(ctx, 2, succeedAt(3))).Error().To(MatchError(errBusy))
		g.Expect(calls).To(Equal(2))
		g.Expect(async.Timeout(ctx, time.Minute, func(ctx context.Context) (int, error) {
			return retry(ctx, 1000, succeedAt(0))
		})).Error().To(Or(MatchError(context.DeadlineExceeded), MatchError(errBusy)))
		g.Expect(calls).To(BeNumerically("<", 50))
	})
}

func TestRateLimit(t *testing.T) {
	explore(t, func(ctx context.Context, g Gomega) {
		limiter, start := rate.NewLimiter(1, 2), async.Now(ctx)
		var seconds []int
		call := func(ctx context.Context) error {
			err := waitForToken(ctx, limiter)
			if err == nil {
				seconds = append(seconds, int(async.Now(ctx).Sub(start).Round(time.Second).Seconds()))
			}
			return err
		}
		g.Expect(inTasks(ctx, 4, call)).To(Succeed())
		g.Expect(timeout.Do(ctx, time.Second/2, call)).To(MatchError(context.DeadlineExceeded))
		g.Expect(call(ctx)).To(Succeed())
		g.Expect(seconds).To(Equal([]int{0, 0, 1, 2, 3}))
		g.Expect(waitForToken(ctx, rate.NewLimiter(1, 0))).NotTo(Succeed())
	})
}

// resource counts itself in open until it is closed.
type resource struct {
	open         *int
	lent, closed bool
}

func (r *resource) Close() error {
	if r.closed {
		return os.ErrClosed
	}
	*r.open--
	r.closed = true
	return nil
}

func TestPool(t *testing.T) {
	explore(t, func(ctx context.Context, g Gomega) {
		open, opened := 0, 0
		p := pool[*resource]{slots: lock.NewSemaphore(ctx, 3), open: func(ctx context.Context) (*resource, error) {
			if err := async.Sleep(ctx, time.Second); err != nil {
				return nil, err
			}
			open++
			opened++
			g.Expect(open).To(BeNumerically("<=", 3))
			return &resource{open: &open}, nil
		}}
		use := func(ctx context.Context) error {
			return p.use(ctx, func(ctx context.Context, r *resource) error {
				g.Expect(r.lent || r.closed).To(BeFalse())
				r.lent = true
				defer func() { r.lent = false }()
				return async.Sleep(ctx, time.Second)
			})
		}
		g.Expect(inTasks(ctx, 9, use)).To(Succeed())
		g.Expect(opened).To(Equal(3))
		g.Expect(inTasks(ctx, 20, func(ctx context.Context) error {
			_ = timeout.Do(ctx, time.Duration(async.Rand(ctx).IntN(5))*time.Second, use)
			return nil
		})).To(Succeed())
		g.Expect(inTasks(ctx, 3, use)).To(Succeed())
		g.Expect(p.close()).To(Succeed())
		g.Expect(open).To(BeZero())
	})
}

func TestTheManualShowsTheseFiles(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	page := read("../../docs/recipes.md")
	for _, name := range []string{"retry.go", "ratelimit.go"} {
		_, code, _ := strings.Cut(read(name), "\n)\n\n")
		if !strings.Contains(page, "```go\n"+code+"```\n") {
			t.Errorf("docs/recipes.md differs from %s", name)
		}
	}
}
