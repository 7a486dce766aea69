//go:build race

package bubble_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
)

func TestChildRaces(t *testing.T) {
	if !inChild() {
		t.Skip("fails on purpose, in a process that a spec starts")
	}
	asynctest.Explore(t, 100, Infallible(func(context.Context) {
		shared := 0
		go func() { shared++ }()
		go func() { shared++ }()
	}), asynctest.Goroutines(t))
}

var _ = It("A data race between goroutines fails its run, and the report has the seed", func() {
	out, passed := child("-test.run=TestChildRaces")
	Expect(passed).To(BeFalse())
	Expect(out).To(MatchRegexp(`(?s)failed on seed \d+:.*the race detector found a data race`))
})
