package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
)

// Each function here returns a program with a planted bug or, if fixed is set, its corrected twin.

// both runs two named tasks to their end.
func both(ctx context.Context, nameA string, a Proc, nameB string, b Proc) error {
	return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		g.Spawn(a, async.Named(nameA))
		g.Spawn(b, async.Named(nameB))
		return nil
	})
}

func want[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, want %v", what, got, want)
	}
	return nil
}

// checkThenAct writes to an audit log between checking the balance and lowering it.
func checkThenAct(fixed bool) Proc {
	return func(ctx context.Context) error {
		balance, audit := 100, queue.New[int](ctx, queue.Unbounded)
		withdraw := func(ctx context.Context) error {
			if balance < 100 {
				return nil
			}
			if fixed {
				balance -= 100
				return audit.Put(ctx, 100)
			}
			err := audit.Put(ctx, 100)
			balance -= 100
			return err
		}
		err := both(ctx, "withdraw-1", withdraw, "withdraw-2", withdraw)
		return errors.Join(err, want("the balance", balance, 0))
	}
}

// lockOrder has two transfers each lock their own source first.
func lockOrder(fixed bool) Proc {
	return func(ctx context.Context) error {
		accounts := []*lock.Mutex{lock.NewMutex(ctx), lock.NewMutex(ctx)}
		transfer := func(from, to int) Proc {
			if fixed {
				from, to = min(from, to), max(from, to)
			}
			return func(ctx context.Context) error {
				for _, i := range []int{from, to} {
					if err := accounts[i].Lock(ctx); err != nil {
						return err
					}
					defer accounts[i].Unlock()
				}
				return nil
			}
		}
		return both(ctx, "a-to-b", transfer(0, 1), "b-to-a", transfer(1, 0))
	}
}

// lostWakeUp signals without the lock, so the signal can fall between the waiter's check and its wait.
func lostWakeUp(fixed bool) Proc {
	return func(ctx context.Context) error {
		mu, ready := lock.NewMutex(ctx), false
		changed := lock.NewCond(mu)
		return both(ctx, "waiter", func(ctx context.Context) error {
			err := mu.Lock(ctx)
			if err != nil {
				return err
			}
			defer mu.Unlock()
			for !ready && err == nil {
				err = changed.Wait(ctx)
			}
			return err
		}, "signaller", func(ctx context.Context) error {
			if fixed {
				if err := mu.Lock(ctx); err != nil {
					return err
				}
				defer mu.Unlock()
			}
			ready = true
			changed.Signal()
			return nil
		})
	}
}

const (
	replyTime = 9500 * time.Microsecond
	replyWait = 10 * time.Millisecond
)

// timeoutRacesReply takes a timeout to mean that no seat was given, although one can be until the customer resumes.
func timeoutRacesReply(fixed bool) Proc {
	return func(ctx context.Context) error {
		free, booked, waiting, reply := 1, 0, true, async.NewFuture[int](ctx)
		err := both(ctx, "office", func(ctx context.Context) error {
			if err := async.Sleep(ctx, replyTime); err != nil || !waiting {
				return err
			}
			free--
			return reply.SetResult(1)
		}, "customer", func(ctx context.Context) error {
			booked, _ = timeout.Timeout(ctx, replyWait, reply.Await)
			waiting = false
			if fixed {
				booked, _ = reply.Result()
			}
			return nil
		})
		return errors.Join(err, want("the number of seats", free+booked, 1))
	}
}

// completionOrder collects the parts of a file as their jobs finish.
func completionOrder(fixed bool) Proc {
	return func(ctx context.Context) error {
		var parts []int
		var jobs []*async.Task[int]
		for i := range 3 {
			job := threadpool.Submit(ctx, nil, func(context.Context) (int, error) { return i, nil })
			job.OnDone(func(part int, _ error) { parts = append(parts, part) })
			jobs = append(jobs, job)
		}
		inOrder, err := gather.Gather(ctx, jobs...)
		if fixed {
			parts = inOrder
		}
		return errors.Join(err, want("the parts' being in order", slices.IsSorted(parts), true))
	}
}

// doneTooEarly marks an item done before its result is stored.
func doneTooEarly(fixed bool) Proc {
	return func(ctx context.Context) error {
		work, results := queue.New[int](ctx, 3), queue.New[int](ctx, 3)
		for i := range 3 {
			work.TryPut(i)
		}
		async.Spawn(ctx, func(ctx context.Context) error {
			for item, err := range work.All(ctx) {
				if err != nil {
					return err
				}
				if !fixed {
					work.TaskDone()
				}
				if err := results.Put(ctx, item); err != nil {
					return err
				}
				if fixed {
					work.TaskDone()
				}
			}
			return nil
		}, async.Named("worker"))
		err := work.Join(ctx)
		return errors.Join(err, want("the number of results", results.Len(), 3))
	}
}

// cancelledHalfWay can be cancelled between a transfer's debit and its credit.
func cancelledHalfWay(fixed bool) Proc {
	return func(ctx context.Context) error {
		source, credits := 1, queue.New[int](ctx, 1)
		err := async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			g.Spawn(func(ctx context.Context) error {
				source--
				if fixed {
					ctx = context.WithoutCancel(ctx)
				}
				return credits.Put(ctx, 1)
			}, async.Named("transfer"))
			g.Spawn(func(context.Context) error { g.Cancel(); return nil }, async.Named("shutdown"))
			return nil
		})
		return errors.Join(err, want("the money", source+credits.Len(), 1))
	}
}
