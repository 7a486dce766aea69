package shards_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/shard"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var twinSeeds = flag.Int("twin-seeds", 100, "how many seeds the corrected twin of each planted bug has to pass")

// node is the state of a shard in the planted bugs.
type node struct {
	log         []string
	subscribers []int
	balance     int
	mutex       *lock.Mutex
}

type nodes struct{ *shard.Set[*node] }

func startNodes(ctx context.Context, n int) nodes {
	return nodes{Must(shard.Start(ctx, n, func(ctx context.Context, _ int) (*node, error) {
		return &node{balance: 100, mutex: lock.NewMutex(ctx)}, nil
	}))}
}

func (s nodes) call(ctx context.Context, i int, fn func(context.Context, *node) error) error {
	return ErrOf(shard.Call(ctx, s.Set, i, func(ctx context.Context, n *node) (int, error) { return 0, fn(ctx, n) }))
}

func (s nodes) change(ctx context.Context, i int, fn func(*node)) error {
	return s.call(ctx, i, func(_ context.Context, n *node) error {
		fn(n)
		return nil
	})
}

// begin is call that does not wait.
func (s nodes) begin(ctx context.Context, i int, name string, fn func(context.Context, *node) error) *async.Task[struct{}] {
	return async.Spawn(s.Loop(i).Bind(ctx), func(ctx context.Context) error { return s.call(ctx, i, fn) }, async.Named(name))
}

// work makes a few round trips to a shard, which takes more turns than the yields of a seed can make up for.
func (s nodes) work(ctx context.Context, i int) {
	for range 4 {
		Expect(s.change(ctx, i, func(*node) {})).To(Succeed())
	}
}

func (s nodes) logOf(ctx context.Context, i int) (log []string) {
	Expect(s.change(ctx, i, func(n *node) { log = slices.Clone(n.log) })).To(Succeed())
	return log
}

// crossedMessages has shard 0 tell shard 2 of an order, and shard 1 tell it of the payment. The twin waits in between.
func crossedMessages(fixed bool) Proc {
	return func(ctx context.Context) error {
		s := startNodes(ctx, 3)
		tell := func(text string) func(context.Context, *node) error {
			return func(ctx context.Context, _ *node) error {
				return s.change(ctx, 2, func(n *node) { n.log = append(n.log, text) })
			}
		}
		ordering := s.begin(ctx, 0, "order", tell("ordered"))
		if fixed {
			ExpectSuccess(ctx, ordering)
		}
		s.work(ctx, 1)
		ExpectSuccess(ctx, ordering, s.begin(ctx, 1, "pay", tell("paid")))
		if log := s.logOf(ctx, 2); log[0] != "ordered" {
			return fmt.Errorf("the log is %v", log)
		}
		return nil
	}
}

// lateSubscription has shard 1 copy the log of shard 0, and then subscribe to it. The twin does both in one call.
func lateSubscription(fixed bool) Proc {
	return func(ctx context.Context) error {
		s := startNodes(ctx, 3)
		subscribe := func(n *node) { n.subscribers = append(n.subscribers, 1) }
		following := s.begin(ctx, 1, "follow", func(ctx context.Context, own *node) error {
			var snapshot []string
			err := s.change(ctx, 0, func(n *node) {
				snapshot = slices.Clone(n.log)
				if fixed {
					subscribe(n)
				}
			})
			own.log = append(snapshot, own.log...)
			if fixed {
				return err
			}
			return errors.Join(err, s.change(ctx, 0, subscribe))
		})
		s.work(ctx, 2)
		ExpectSuccess(ctx, following, s.begin(ctx, 0, "publish", func(ctx context.Context, n *node) (err error) {
			n.log = append(n.log, "news")
			for _, i := range n.subscribers {
				err = errors.Join(err, s.change(ctx, i, func(n *node) { n.log = append(n.log, "news") }))
			}
			return err
		}))
		if log := s.logOf(ctx, 1); len(log) != 1 {
			return fmt.Errorf("the follower has %v", log)
		}
		return nil
	}
}

// cutTransfer takes money from one shard and gives it to another, under a timeout. The twin shields the second half.
func cutTransfer(fixed bool) Proc {
	return func(ctx context.Context) error {
		s := startNodes(ctx, 2)
		credit := func(ctx context.Context) error { return s.change(ctx, 1, func(n *node) { n.balance += 10 }) }
		_ = timeout.Do(ctx, time.Second, func(ctx context.Context) error {
			if err := s.change(ctx, 0, func(n *node) { n.balance -= 10 }); err != nil {
				return err
			}
			if fixed {
				return async.Shield(ctx, credit)
			}
			return credit(ctx)
		})
		balances := Must(shard.Map(ctx, s.Set, func(_ context.Context, n *node) (int, error) { return n.balance, nil }))
		if total := balances[0] + balances[1]; total != 200 {
			return fmt.Errorf("the total is %d", total)
		}
		return nil
	}
}

// crossedLocks has each of two shards call the other while it holds its own mutex. In the twin both lock shard 0 first.
func crossedLocks(fixed bool) Proc {
	return func(ctx context.Context) error {
		s := startNodes(ctx, 3)
		locked := func(i int, then Proc) Proc {
			return func(ctx context.Context) error {
				return s.call(ctx, i, func(ctx context.Context, n *node) error {
					if err := n.mutex.Lock(ctx); err != nil {
						return err
					}
					defer n.mutex.Unlock()
					return then(ctx)
				})
			}
		}
		lockBoth := func(from, first int) *async.Task[struct{}] {
			return async.Spawn(s.Loop(from).Bind(ctx), locked(first, locked(1-first, Noop)), async.Named("transfer"))
		}
		forth, first := lockBoth(0, 0), 1
		if fixed {
			first = 0
		}
		s.work(ctx, 2)
		return ErrOf(async.Gather(ctx, forth, lockBoth(1, first)))
	}
}

// departures returns the lines of a report's last section.
func departures(report string) []string {
	_, section, _ := strings.Cut(report, "\nDepartures from the default order")
	return strings.Split(section, "\n  ")[1:]
}

// mode returns opts, with or without Goroutines.
type mode = func(opts ...asynctest.Option) []asynctest.Option

var bothModes = []TableEntry{
	Entry("without Goroutines", func(opts ...asynctest.Option) []asynctest.Option { return opts }),
	Entry("with Goroutines", func(opts ...asynctest.Option) []asynctest.Option { return append(opts, asynctest.Goroutines(SuiteT())) }),
}

var _ = DescribeTableSubtree("A bug between loops", func(with mode) {
	const ranAhead = `^other loops ran ahead of \S+ on shard \d `

	DescribeTableSubtree("such as", func(program func(fixed bool) Proc, failure, cause string, opts ...asynctest.Option) {
		It("does not show in the default order", func() { asynctest.Run(GinkgoT(), program(false), with(opts...)...) })

		It("is found within 200 seeds, and shrinks to its cause", func() {
			report := RecordExplore(200, program(false), with(opts...)...).Fatal
			GinkgoWriter.Println(report)
			Expect(report).To(MatchRegexp(failure))
			Expect(departures(report)).To(ContainElement(MatchRegexp(cause)))
			Expect(len(departures(report))).To(BeNumerically("<=", 3))
		})

		It("is not found in its corrected twin, whose seeds replay", func() {
			asynctest.Explore(GinkgoT(), *twinSeeds, program(true), with(append(opts, asynctest.CheckReplay())...)...)
		})
	},
		Entry("two loops' messages that reach a third in the other order", crossedMessages, `the log is \[paid ordered\]`, ranAhead),
		Entry("a subscription made after its snapshot", lateSubscription, `the follower has \[\]`, ranAhead),
		Entry("a transfer that a timeout cuts in two", cutTransfer, `the total is 190`, ` was held up for `,
			asynctest.MaxDelay(2*time.Second)),
		Entry("two shards that call each other under their locks", crossedLocks,
			`(?s)deadlock: no task can run(,| and) no timer is set.* on shard 0 waits in lock.Mutex.Lock at .* on shard 1 waits in lock.Mutex.Lock at `,
			ranAhead),
	)
}, bothModes)
