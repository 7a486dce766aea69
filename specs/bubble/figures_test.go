package bubble_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
)

var figures = flag.Bool("figures", false, "print what runs cost under asynctest.Goroutines")

// underStandardContexts has each of some tasks wait for a standard context of its own, which ends at a time of its own.
func underStandardContexts(tasks int) func(context.Context) error {
	return func(ctx context.Context) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for i := range tasks {
				g.Spawn(Infallible(func(ctx context.Context) {
					timed, cancel := context.WithTimeout(ctx, time.Duration(i+1)*time.Second)
					defer cancel()
					_ = async.Sleep(timed, 24*time.Hour)
				}))
			}
			return nil
		})
	}
}

func TestFigures(t *testing.T) {
	if !*figures {
		t.Skip("pass -figures")
	}
	timeOf := func(runs int, fn func(context.Context) error) time.Duration {
		start := time.Now()
		asynctest.Explore(t, runs, fn, asynctest.Goroutines(t))
		return time.Since(start) / time.Duration(runs)
	}
	t.Logf("a program with one HTTP request: %.0f runs a second", 1/timeOf(2000, oneRequest).Seconds())
	few, many := timeOf(30, underStandardContexts(1500)), timeOf(10, underStandardContexts(15_000))
	t.Logf("tasks under standard contexts: 1,500 take %v, and 15,000 take %v, which is %.1f times as long",
		few, many, float64(many)/float64(few))
}
