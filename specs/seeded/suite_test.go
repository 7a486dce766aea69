// The specs of this suite need the runtime that aiotest builds, and skip on any other:
//
//	go tool aiotest ./specs/seeded -full
package seeded_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var full = flag.Bool("full", false, "run 10,000 seeds of each corrected program")

func TestSeeded(t *testing.T) {
	// A run that asks for something must not pass by skipping, as it would if the patch were not applied.
	if !UnderAiotest() && !*full && GinkgoLabelFilter() == "" {
		t.Skip("run it with go tool aiotest")
	}
	Suite(t, "Seeded goroutines")
}

// offLoop returns a function under test that calls program on a goroutine.
func offLoop(program func() error) Proc {
	return func(ctx context.Context) error {
		return async.DoInGoroutine(ctx, func(context.Context) error { return program() })
	}
}

// explore records the exploration of a program of goroutines.
func explore(seeds int, program func() error, opts ...asynctest.Option) *Recorder {
	return RecordExplore(seeds, offLoop(program), append(opts, WithGoroutines())...)
}

// withSeed runs one seed of a program of goroutines, which must pass.
func withSeed(seed int, program func() error, opts ...asynctest.Option) *Recorder {
	GinkgoHelper()
	GinkgoT().Setenv("AIO_SEED", strconv.Itoa(seed))
	r := RecordRun(offLoop(program), append(opts, WithGoroutines())...)
	Expect(r.Fatal).To(BeEmpty())
	return r
}

// together calls each function on a goroutine of its own, and waits for all. It returns a panic as an error.
func together(functions ...func()) error {
	var wg sync.WaitGroup
	panics := make([]any, len(functions))
	for i, f := range functions {
		wg.Go(func() {
			defer func() { panics[i] = recover() }()
			f()
		})
	}
	wg.Wait()
	for _, p := range panics {
		if p != nil {
			return fmt.Errorf("panic: %v", p)
		}
	}
	return nil
}

var needed = regexp.MustCompile(`(?s)Departures from the default order that it needs \(\d+ of the seed's \d+\):\n(.*)$`)

// departuresIn returns the lines in which a report lists the departures that a failure needs.
func departuresIn(report string) []string {
	GinkgoHelper()
	Expect(report).To(MatchRegexp(needed.String()))
	return strings.Split(strings.ReplaceAll(needed.FindStringSubmatch(report)[1], "  ", ""), "\n")
}
