package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
)

// Each function here returns a program with a bug that needs time to pass or, if fixed is set, its corrected twin.

// patience is the programs' timeout. Nothing in them takes nearly as long by itself.
const patience = time.Second

// permitLostToTimeout asks its ctx, and not the call, whether it has got a permit.
func permitLostToTimeout(fixed bool) Proc {
	return func(ctx context.Context) error {
		permits := queue.New[int](ctx, 1)
		err := both(ctx, "lender", func(ctx context.Context) error {
			return errors.Join(async.Sleep(ctx, time.Millisecond), permits.Put(ctx, 1))
		}, "borrower", func(ctx context.Context) error {
			_ = timeout.Do(ctx, patience, func(ctx context.Context) error {
				permit, err := permits.Get(ctx)
				if err == nil && (fixed || ctx.Err() == nil) {
					permits.TryPut(permit)
				}
				return err
			})
			return nil
		})
		return errors.Join(err, want("the number of permits", permits.Len(), 1))
	}
}

// tickInABurst takes a burst of awaits that never wait for one step, which the auditor's tick cannot come between.
func tickInABurst(fixed bool) Proc {
	return func(ctx context.Context) error {
		from, to, mu := 10, 0, lock.NewMutex(ctx)
		return both(ctx, "auditor", func(ctx context.Context) error {
			if err := async.Sleep(ctx, patience); err != nil {
				return err
			}
			if fixed {
				if err := mu.Lock(ctx); err != nil {
					return err
				}
				defer mu.Unlock()
			}
			return want("the audited total", from+to, 10)
		}, "mover", func(ctx context.Context) error {
			err := mu.Lock(ctx)
			if err != nil {
				return err
			}
			defer mu.Unlock()
			for from > 0 && err == nil {
				from--
				err = async.Yield(ctx)
				to++
			}
			return err
		})
	}
}

// jobActsAfterTimeout gives up on a job, and takes it that the job will do nothing.
func jobActsAfterTimeout(fixed bool) Proc {
	return func(ctx context.Context) error {
		var charges atomic.Int32
		job := threadpool.Submit(ctx, nil, func(context.Context) (int32, error) { return charges.Add(1), nil })
		if _, err := timeout.Timeout(ctx, patience, job.Await); err == nil {
			return nil
		}
		job.Cancel()
		if fixed {
			_, _ = job.Await(ctx)
		}
		told := charges.Load()
		_, _ = job.Await(ctx)
		return want("the number of charges since the cancellation", charges.Load()-told, 0)
	}
}

// lease is held by one host at a time, until it runs out.
type lease struct {
	token int
	until time.Time
}

func (l *lease) acquire(ctx context.Context) (token int, err error) {
	for err == nil && async.Now(ctx).Before(l.until) {
		err = async.Sleep(ctx, l.until.Sub(async.Now(ctx)))
	}
	l.token, l.until = l.token+1, async.Now(ctx).Add(patience)
	return l.token, err
}

// onTwoHosts runs fn on each of two hosts.
func onTwoHosts(ctx context.Context, fn Proc) error {
	return ErrOf(async.Gather(ctx, simnet.NewHost(ctx, "n1").Spawn(fn), simnet.NewHost(ctx, "n2").Spawn(fn)))
}

// leaseRunsOut writes under a lease that it took a moment ago. The twin's store refuses a token older than its last.
func leaseRunsOut(fixed bool) Proc {
	return func(ctx context.Context) error {
		var l lease
		stored := 0
		err := onTwoHosts(ctx, func(ctx context.Context) error {
			token, err := l.acquire(ctx)
			if err == nil {
				err = async.Yield(ctx)
			}
			if !fixed || token > stored {
				stored = token
			}
			return err
		})
		return errors.Join(err, want("the last writer", stored, 2))
	}
}

// releasesAnothersLease gives back a lease that has run out, and that another has by then. Redis's page on distributed
// locks warns of this.
func releasesAnothersLease(fixed bool) Proc {
	return func(ctx context.Context) error {
		var l lease
		return onTwoHosts(ctx, func(ctx context.Context) error {
			token, err := l.acquire(ctx)
			if err == nil {
				err = async.Sleep(ctx, patience/10)
			}
			mine := l.token == token
			if fixed && !mine {
				return err
			}
			ran := async.Now(ctx).Before(l.until)
			l.until = time.Time{}
			if ran && !mine {
				return fmt.Errorf("holder %d released the lease of holder %d", token, l.token)
			}
			return err
		})
	}
}

// ownPauseBlamedOnPeer takes its peer for dead when it was itself that stood still, which Cassandra's failure detector had to learn to ignore.
// The twin counts the checks that found no heartbeat, which its own pause does not add to.
func ownPauseBlamedOnPeer(fixed bool) Proc {
	return func(ctx context.Context) error {
		const interval = patience / 10
		heard, missed := async.Now(ctx), 0
		async.Spawn(ctx, func(ctx context.Context) error {
			for async.Sleep(ctx, interval) == nil {
				heard, missed = async.Now(ctx), 0
			}
			return nil
		}, async.Named("peer"))
		for range 12 {
			if err := async.Sleep(ctx, interval); err != nil {
				return err
			}
			missed++
			if fixed && missed > 10 || !fixed && async.Now(ctx).Sub(heard) > patience {
				return errors.New("a healthy peer was declared dead")
			}
		}
		return nil
	}
}

// staleExpiry restarts an idle timer whose expiry is already in the queue, which is the trap of time.Timer.Reset before
// Go 1.23.
func staleExpiry(fixed bool) Proc {
	return func(ctx context.Context) error {
		loop, expiries := async.RunningLoop(ctx), queue.New[int](ctx, queue.Unbounded)
		timer := loop.CallLater(patience, func() { expiries.TryPut(1) })
		if err := async.Sleep(ctx, patience/10); err != nil {
			return err
		}
		if !timer.Cancel() && fixed {
			expiries.TryGet()
		}
		loop.CallLater(patience, func() { expiries.TryPut(2) })
		which, err := expiries.Get(ctx)
		return errors.Join(err, want("the timer that ended the session", which, 2))
	}
}

// crashBetweenWrites moves money in two writes, each of which lasts. The twin's recovery finishes a move that it has logged.
func crashBetweenWrites(fixed bool) Proc {
	return func(ctx context.Context) error {
		from, to, logged := 1, 0, false
		bank := simnet.NewHost(ctx, "bank")
		move := bank.Spawn(func(ctx context.Context) error {
			logged, from = true, 0
			if err := async.Sleep(ctx, time.Millisecond); err != nil {
				return err
			}
			to = 1
			return nil
		})
		if err := async.Sleep(ctx, patience); err != nil {
			return err
		}
		bank.Crash()
		_, _ = move.Await(ctx)
		if fixed && logged {
			to = 1
		}
		return want("the money", from+to, 1)
	}
}
