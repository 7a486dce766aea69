package asyncspec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Assertion polls a value or a function. [Eventually] and [Consistently] make one.
type Assertion struct {
	ctx             context.Context
	actual          any
	op              string
	eventually      bool
	limit, interval time.Duration
}

// Eventually polls actual until it satisfies a matcher, and fails if that takes too long. Unlike Gomega's it suspends the
// task between two probes, and measures time on the loop's clock. The defaults are Gomega's: a probe every 10 ms for a
// second, unless SetDefaultEventuallyTimeout and its kind have changed them. If ctx ends first, the assertion fails.
//
// actual is a value, such as a task or a channel, or a function that is called for each probe and may await. The function
// may take a [gomega.Gomega] to make assertions with, and then a context. Its first result is matched, and any others must be
// zero. One that takes a Gomega needs no result, and is then matched with Succeed. It may return or panic with Gomega's
// StopTrying and TryAgainAfter.
func Eventually(ctx context.Context, actual any) *Assertion {
	d := defaults().DurationBundle
	return &Assertion{ctx, actual, "asyncspec.Eventually", true, d.EventuallyTimeout, d.EventuallyPollingInterval}
}

// Consistently polls actual as [Eventually] does, and fails at the first probe that does not satisfy the matcher. The defaults
// are Gomega's: a probe every 10 ms for 100 ms. If ctx ends first, the assertion fails.
func Consistently(ctx context.Context, actual any) *Assertion {
	d := defaults().DurationBundle
	return &Assertion{ctx, actual, "asyncspec.Consistently", false, d.ConsistentlyDuration, d.ConsistentlyPollingInterval}
}

// defaults returns a Gomega that has the default one's durations.
func defaults() *gomega.WithT { return gomega.NewGomega(nil).(*gomega.WithT) }

// Within sets for how long a polls, and returns a. The last probe is at the end of d.
func (a *Assertion) Within(d time.Duration) *Assertion {
	a.limit = d
	return a
}

// ProbeEvery sets the time between two probes, which must be positive, and returns a.
func (a *Assertion) ProbeEvery(d time.Duration) *Assertion {
	a.interval = d
	return a
}

// Should polls, and fails the spec unless matcher is satisfied. description is as in Gomega: a format and its arguments, or a
// func() string.
func (a *Assertion) Should(matcher types.GomegaMatcher, description ...any) bool {
	return gomega.ExpectWithOffset(1, a.poll(matcher, true)).To(beNoFailure{}, description...)
}

// ShouldNot is Should with the opposite of matcher.
func (a *Assertion) ShouldNot(matcher types.GomegaMatcher, description ...any) bool {
	return gomega.ExpectWithOffset(1, a.poll(matcher, false)).To(beNoFailure{}, description...)
}

// beNoFailure matches the result of poll, which hands its message to whichever fail handler Gomega has.
type beNoFailure struct{}

func (beNoFailure) Match(failure any) (bool, error)          { return failure == nil, nil }
func (beNoFailure) FailureMessage(failure any) string        { return fmt.Sprint(failure) }
func (beNoFailure) NegatedFailureMessage(failure any) string { return fmt.Sprint(failure) }

func (a *Assertion) check(matcher types.GomegaMatcher) error {
	switch {
	case a.ctx == nil:
		return errs.NilContext(a.op)
	case matcher == nil:
		return fmt.Errorf("%s: the matcher is nil; pass one, such as Equal(1)", a.op)
	case a.limit < 0:
		return fmt.Errorf("%s: Within(%v) is negative; pass 0 or more", a.op, a.limit)
	case a.interval <= 0:
		return fmt.Errorf("%s: ProbeEvery(%v) would let no time pass; pass a positive interval", a.op, a.interval)
	}
	return nil
}

// poll returns the assertion's failure, or nil.
func (a *Assertion) poll(matcher types.GomegaMatcher, want bool) error {
	get, err := getterOf(a.ctx, a.op, a.actual)
	if err = errors.Join(err, a.check(matcher)); err != nil {
		return err
	}
	start := async.Now(a.ctx)
	elapsed := func() time.Duration { return async.Now(a.ctx).Sub(start) }
	for last := a.limit == 0; ; {
		p := takeProbe(get, matcher, want)
		failure := func(what string) error { return fmt.Errorf("%s %s after %v.\n%s", a.op, what, elapsed(), p.message()) }
		final := p.err == nil && !isFunc(a.actual) && !types.MatchMayChangeInTheFuture(matcher, a.actual)
		switch {
		case p.stop && (a.eventually || !p.successfully):
			return failure("was told to stop trying")
		case p.stop, p.passed && (a.eventually || final || last):
			return nil
		case !p.passed && !a.eventually && (p.retryAfter == 0 || last):
			return failure("failed")
		case final:
			return failure("gave up, as no change is possible,")
		case last:
			return failure("timed out")
		}
		interval := a.interval
		if p.retryAfter > 0 {
			interval = p.retryAfter
		}
		left := a.limit - elapsed()
		last = left <= interval
		if err := a.wait(min(interval, left), last); err != nil {
			return failure(fmt.Sprintf("was cut short (%v)", err))
		}
	}
}

// wait lets d pass. In a simulation, the last probe also sees the work of the timers that are due at the same moment.
func (a *Assertion) wait(d time.Duration, last bool) error {
	l := sched.Of(a.ctx)
	f, err := sched.Begin(l, a.op)
	switch {
	case err != nil:
	case f != nil:
		err = f.Sleep(a.ctx, max(d, 0), a.op)
	default:
		err = async.Sleep(a.ctx, d)
	}
	if err == nil && last && a.eventually {
		_ = asynctest.Settle(a.ctx) // Outside a simulation there is nothing to settle.
	}
	return err
}
