package harness

import (
	"time"

	"github.com/onsi/ginkgo/v2"
)

// OnGoroutine calls fn on a new goroutine, where it may use Expect. The channel gives fn's result, and then closes.
func OnGoroutine[T any](fn func() T) <-chan T {
	result := make(chan T, 1)
	go func() {
		defer ginkgo.GinkgoRecover()
		defer close(result)
		result <- fn()
	}()
	return result
}

// MustReceive is <-ch, but fails the spec instead of hanging. In a task it holds the loop.
func MustReceive[T any](ch <-chan T) (v T) {
	ginkgo.GinkgoHelper()
	select {
	case v = <-ch:
	case <-time.After(patience):
		ginkgo.Fail("nothing came in " + patience.String())
	}
	return v
}
