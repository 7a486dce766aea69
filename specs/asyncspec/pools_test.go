package asyncspec_test

import (
	"context"
	"runtime"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
)

var _ = Describe("Emptying the pools", Ordered, func() {
	var timers sync.Pool
	var before uint32
	forcedCollections := func() uint32 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.NumForcedGC
	}
	asyncspec.BeforeEach(func(context.Context) {})

	It("is called for by an ordinary spec", func() {
		for range 100 { // Under the race detector a pool drops some.
			timers.Put(time.NewTimer(time.Hour))
		}
	})

	asyncspec.It("is done before the next simulation", func(context.Context) {
		Expect(timers.Get()).To(BeNil())
		before = forcedCollections()
	})

	asyncspec.It("is not done between two simulations, since it costs more than most specs", func(context.Context) {
		Expect(forcedCollections()).To(Equal(before))
	})
})
