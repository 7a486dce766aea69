package sync_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func receiving(ch <-chan int, into *[]int) Proc {
	return func(ctx context.Context) error {
		v, ok, err := async.Recv(ctx, ch)
		if ok {
			*into = append(*into, v)
		}
		return err
	}
}

func sending(ch chan<- int, v int) Proc {
	return func(ctx context.Context) error { return async.Send(ctx, ch, v) }
}

var _ = Describe("Recv and Send", func() {
	asyncspec.It("suspend only their task, so two tasks can share an unbuffered channel", func(ctx context.Context) {
		ch := make(chan int)
		var got []int
		for i := range 100 {
			Expect(groupOf(sending(ch, i), receiving(ch, &got))(ctx)).To(Succeed())
		}
		Expect(got).To(Equal(upTo(100)))
	}, asyncspec.Real())

	asyncspec.It("tell a waiting receiver that the channel has closed", func(ctx context.Context) {
		ch := make(chan int)
		var got []int
		t := SpawnWaiting(ctx, receiving(ch, &got))
		close(ch)
		ExpectSuccess(ctx, t)
		Expect(got).To(BeEmpty())
	}, asyncspec.Real())

	It("do nothing under an ended ctx, though the channel is ready", InEverySeed(func(ctx context.Context) {
		ch := make(chan int, 2)
		ch <- 1
		_, ok, err := async.Recv(Ended(ctx), ch)
		Expect(err).To(MatchError(context.Canceled))
		Expect(ok).To(BeFalse())
		Expect(async.Send(Ended(ctx), ch, 2)).To(MatchError(context.Canceled))
		Expect(ch).To(HaveLen(1))
	}))

	It("obey a timeout on virtual time, also on a nil channel, and leave no taker behind", InEverySeed(func(ctx context.Context) {
		ch := make(chan int)
		for _, op := range []Proc{receiving(nil, nil), sending(nil, 1), receiving(ch, nil), sending(ch, 1)} {
			Expect(timeout.Do(ctx, time.Hour, op)).To(MatchError(context.DeadlineExceeded))
		}
		Expect(ch).NotTo(Receive())
	}))

	It("end when the loop closes", InEverySeed(func(ctx context.Context) {
		SpawnWaiting(ctx, receiving(make(chan int), nil))
		SpawnWaiting(ctx, sending(make(chan int), 1))
	}))

	asyncspec.It("report exactly what happened when the channel turns ready in the turn of a cancellation", func(ctx context.Context) {
		for i := range 500 {
			in, out := make(chan int, 1), make(chan int, 1)
			out <- 0
			var got []int
			receiver, sender := async.Spawn(ctx, receiving(in, &got)), async.Spawn(ctx, sending(out, 1))
			for range 1 + i%50 {
				Expect(async.Yield(ctx)).To(Succeed())
			}
			steps := []func(){func() { in <- 1; <-out }, func() { receiver.Cancel(); sender.Cancel() }}
			steps[i/50%2]()
			steps[1-i/50%2]()
			Expect(AwaitErr(ctx, receiver) == nil).To(Equal(len(got) == 1))
			Expect(len(got) + len(in)).To(Equal(1))
			Expect(AwaitErr(ctx, sender) == nil).To(Equal(len(out) == 1))
		}
	}, asyncspec.Real())

	asyncspec.It("neither lose nor repeat a value between a task and a goroutine whose deadlines keep falling", func(ctx context.Context) {
		there, back := make(chan int), make(chan int)
		var echoed, got []int
		go func() {
			for i := range 300 {
				_ = impatiently(receiving(there, &echoed))
				_ = impatiently(sending(back, echoed[i]))
			}
		}()
		for i := range 300 {
			for _, op := range []Proc{sending(there, i), receiving(back, &got)} {
				for d := time.Microsecond; errors.Is(timeout.Do(ctx, d, op), context.DeadlineExceeded); {
					d *= 2
				}
			}
		}
		Expect(got).To(Equal(upTo(300)))
	}, asyncspec.Real())

	asyncspec.It("neither lose nor repeat a value between two tasks whose deadlines keep falling", func(ctx context.Context) {
		const items = 300
		ch := make(chan int)
		async.Spawn(ctx, func(ctx context.Context) error {
			defer close(ch)
			for i := 0; i < items && ctx.Err() == nil; {
				if timeout.Do(ctx, 20*time.Microsecond, func(ctx context.Context) error { return async.Send(ctx, ch, i) }) == nil {
					i++
				}
			}
			return nil
		})
		next := 0
		for open, try := true, 0; open; try++ {
			_ = timeout.Do(ctx, time.Duration(try%50)*10*time.Microsecond, func(ctx context.Context) error {
				v, ok, err := async.Recv(ctx, ch)
				open = ok || err != nil
				if ok {
					Expect(v).To(Equal(next))
					next++
				}
				return nil
			})
		}
		Expect(next).To(Equal(items))
	}, asyncspec.Real())

	It("make a send on a channel that closes meanwhile the task's panic, not the process's", func() {
		if BuiltWith("race") {
			Skip("closing a channel under a sender is a data race")
		}
		closedChannel := MatchError(ContainSubstring("send on closed channel"))
		Expect(ReportsOf(func(ctx context.Context) {
			ch := make(chan int)
			t := SpawnWaiting(ctx, sending(ch, 1))
			close(ch)
			Expect(AwaitErr(ctx, t)).To(closedChannel)
		})).To(ConsistOf(closedChannel))
	})

	It("make a send on a channel that is closed already the task's panic too", func() {
		var reports Reports
		Real(func(ctx context.Context) {
			ch := make(chan int)
			close(ch)
			t := async.Spawn(ctx, func(ctx context.Context) error { return async.Send(ctx, ch, 1) })
			Expect(AwaitErr(ctx, t)).To(MatchError(ContainSubstring("closed channel")))
		}, async.WithErrorHandler(reports.Add))
		Expect(reports.All()).To(HaveLen(1))
	})

	It("fail a goroutine's wait when the loop that its ctx names closes", func() {
		loop, ctx := NewRunningLoop()
		result := goWaiting(ctx, receiving(make(chan int), nil))
		Expect(loop.Close()).To(Succeed())
		Eventually(result).Should(Receive(MatchError(async.ErrClosed)))
	})
})
