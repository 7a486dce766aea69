// Package loops_test runs looptest on the loops that must pass it, and on some that must not. These are plain tests
// because looptest.Run takes a *testing.T.
package loops_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/looptest"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
)

func newDefault() loopimpl.Loop {
	l, err := loopimpl.New()
	if err != nil {
		panic(err)
	}
	return l
}

func TestDefault(t *testing.T) { looptest.Run(t, newDefault) }

func TestSim(t *testing.T) { looptest.Run(t, func() loopimpl.Loop { return sim.New() }) }

func TestSeededSim(t *testing.T) {
	looptest.Run(t, func() loopimpl.Loop { return sim.New(sim.WithSeed(7)) })
}

func TestDecorator(t *testing.T) {
	looptest.Run(t, func() loopimpl.Loop { return &TurnCounter{Loop: newDefault()} })
}

func TestDecoratorSeesEveryTurnOfItsTasks(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []*TurnCounter{{Loop: newDefault()}, {Loop: sim.New()}} {
		g.Expect(async.Run(t.Context(), func(ctx context.Context) error {
			before := c.Turns
			for range 10 {
				g.Expect(async.Yield(ctx)).To(Succeed())
			}
			g.Expect(c.Turns - before).To(Equal(10))
			return async.Sleep(ctx, time.Millisecond)
		}, async.WithLoop(c))).To(Succeed())
		g.Expect(c.RunOnce(false)).To(MatchError(loopimpl.ErrClosed))
	}
}

type callback func()

func (fn callback) Run() { fn() }

type stack []loopimpl.Callback

// push returns a callback that runs whatever is on top by then.
func (s *stack) push(cb loopimpl.Callback) callback {
	*s = append(*s, cb)
	return func() {
		top := (*s)[len(*s)-1]
		*s = (*s)[:len(*s)-1]
		top.Run()
	}
}

type lastInFirstOut struct {
	loopimpl.Loop
	ready stack
}

func (l *lastInFirstOut) CallSoon(cb loopimpl.Callback) { l.Loop.CallSoon(l.ready.push(cb)) }

type firesEarly struct{ loopimpl.Loop }

func (l firesEarly) CallAt(t time.Time, cb loopimpl.Callback) loopimpl.Timer {
	return l.Loop.CallAt(t.Add(-time.Microsecond), cb)
}

type reordersTies struct {
	loopimpl.Loop
	ties map[time.Time]*stack
}

func (l reordersTies) CallAt(t time.Time, cb loopimpl.Callback) loopimpl.Timer {
	if l.ties[t] == nil {
		l.ties[t] = new(stack)
	}
	return l.Loop.CallAt(t, l.ties[t].push(cb))
}

type losesPost struct {
	loopimpl.Loop
	lose chan struct{}
}

func (l losesPost) Post(cb loopimpl.Callback) error {
	select {
	case l.lose <- struct{}{}: // there is room for one
		return nil
	default:
		return l.Loop.Post(cb)
	}
}

type runsCancelled struct{ loopimpl.Loop }

func (runsCancelled) Cancel(loopimpl.Timer) bool { return true }

// TestBroken runs looptest in a child process, since a failed subtest would fail this one.
func TestBroken(t *testing.T) {
	const variable = "AIO_BROKEN_LOOP"
	for name, broken := range map[string]struct {
		loop           loopimpl.Loop
		check, message string
	}{
		"last_in_first_out": {&lastInFirstOut{Loop: newDefault()}, "runs_callbacks_first_in", `ran ["2" "1" "0"]`},
		"fires_early":       {firesEarly{sim.New()}, "never_fires_a_timer_early", "fired 1µs early"},
		"reorders_ties":     {reordersTies{newDefault(), map[time.Time]*stack{}}, "runs_equal_deadlines", `ran ["99" "98"`},
		"loses_a_post":      {losesPost{newDefault(), make(chan struct{}, 1)}, "runs_every_post_once", "ran 24999 of"},
		"runs_cancelled":    {runsCancelled{newDefault()}, "does_not_run_a_cancelled", `ran ["first" "cancelled" "last"]`},
	} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(variable) != "" {
				looptest.Run(t, func() loopimpl.Loop { return broken.loop })
				return
			}
			g, only := NewWithT(t), strings.Join([]string{"TestBroken", name, broken.check}, "/")
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.timeout=1m", "-test.run="+only)
			child.Env = append(os.Environ(), variable+"=1")
			out, err := child.CombinedOutput()
			g.Expect(err).To(MatchError("exit status 1"), "%s", out)
			g.Expect(string(out)).To(And(ContainSubstring("--- FAIL: "+only), ContainSubstring(broken.message)))
		})
	}
}
