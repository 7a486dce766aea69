package harness

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// CheckLeaks makes every spec of the enclosing container, or suite, fail if it leaves a descriptor open or a goroutine in
// aio's code. Use it as var _ = harness.CheckLeaks().
func CheckLeaks() bool {
	return ginkgo.BeforeEach(func() {
		goroutines, descriptors := Goroutines(), Descriptors()
		ginkgo.DeferCleanup(func() {
			kept.Clear()
			if ginkgo.CurrentSpecReport().Failed() || slices.Contains(ginkgo.CurrentSpecReport().Labels(), Abandons) {
				return
			}
			gomega.Eventually(Goroutines).Should(gomega.BeNumerically("<=", goroutines), "goroutines in aio's code")
			gomega.Eventually(Descriptors).Should(gomega.BeNumerically("<=", descriptors), "open descriptors")
		})
	})
}

var kept sync.Map

// MustKeep is Must for a socket or a file. It keeps the collector from closing that until CheckLeaks sees the spec end.
func MustKeep[T any](v T, err error) T {
	ginkgo.GinkgoHelper()
	kept.Store(Must(v, err), nil)
	return v
}

// Abandons labels a spec that leaves a task behind on purpose, past the shutdown limit.
const Abandons = "abandons"

// Goroutines counts the goroutines that are in aio's library code, or were started by it.
func Goroutines() (n int) {
	dump := make([]byte, 64<<10+runtime.NumGoroutine()<<12)
	for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
		if strings.Contains(stack, "aio/aio/internal/") || strings.Contains(stack, "aio/aio/async/") {
			n++
		}
	}
	return n
}

// Descriptors counts the process's open descriptors. It is zero where the system does not list them.
func Descriptors() int {
	time.AfterFunc(time.Hour, func() {}).Stop() // the first timer opens those of Go's own poller
	return countDescriptors()
}

// LiveHeap returns the bytes that survive a collection.
func LiveHeap() int64 {
	runtime.GC()
	runtime.GC() // The second collection frees what the first left in a sync.Pool.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
