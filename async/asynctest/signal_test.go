package asynctest_test

import (
	"context"
	"os"
	"os/signal"
	"testing"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
)

// This is no Ginkgo spec, because it must be the first use of os/signal in its process, and Ginkgo listens for signals itself.
func TestNotifyContextUnderGoroutines(t *testing.T) {
	asynctest.Explore(t, 3, func(ctx context.Context) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
		return async.Sleep(ctx, time.Hour)
	}, asynctest.Goroutines(t))
}
