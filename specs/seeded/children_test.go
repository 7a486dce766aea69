package seeded_test

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
)

// The tests of this file are run by the specs, each in a process of its own. Most of them fail.

const childVariable = "AIO_SPEC_CHILD"

func onlyAsChild(t *testing.T) {
	if os.Getenv(childVariable) == "" {
		t.Skip("a spec runs it")
	}
}

// run runs a program in which those tests do not skip, and returns its output.
func run(env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.Concat(os.Environ(), []string{childVariable + "=1"}, env)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// child runs one test of this binary, and returns its output up to the verdict of a test that passes.
func child(test string, env ...string) (string, error) {
	output, err := run(env, os.Args[0], "-test.run=^"+test+"$")
	output, _, _ = strings.Cut(output, "PASS\n")
	return output, err
}

func TestChances(t *testing.T) {
	onlyAsChild(t)
	for seed := range 20 {
		t.Setenv("AIO_SEED", strconv.Itoa(seed+1))
		for _, name := range slices.Sorted(maps.Keys(chances)) {
			fmt.Print(journalOf(t, asynctest.Goroutines(t), chances[name]))
		}
	}
}

func TestOutside(t *testing.T) {
	onlyAsChild(t)
	journalOf(t, asynctest.Goroutines(t), chances["random numbers"])
	var starts []string
	for range 20 {
		for key := range globalMap {
			starts = append(starts, key)
			break
		}
	}
	fmt.Println(rand.Uint64(), cryptorand.Text(), strings.Join(starts, ","))
}

// inRareOrder calls f on a bare goroutine, if the last of six has run first.
func inRareOrder(t *testing.T, setUp func() (f func())) {
	asynctest.Explore(t, 1000, func(context.Context) error {
		f := setUp()
		var order atomic.Int32
		for i := range int32(6) {
			go func() {
				if order.Add(1) == 1 && i == 5 {
					f()
				}
			}()
		}
		return nil
	}, asynctest.Goroutines(t))
}

func TestPanic(t *testing.T) {
	onlyAsChild(t)
	inRareOrder(t, func() func() {
		c := make(chan int)
		close(c)
		return func() { close(c) }
	})
}

func TestFatalError(t *testing.T) {
	onlyAsChild(t)
	inRareOrder(t, func() func() { return new(sync.Mutex).Unlock })
}

func TestRace(t *testing.T) {
	onlyAsChild(t)
	asynctest.Explore(t, 1, offLoop(func() error {
		n := 0
		count := func() {
			var mu sync.Mutex // Each goroutine has its own, which orders nothing.
			mu.Lock()
			defer mu.Unlock()
			n++
		}
		return together(count, count)
	}), asynctest.Goroutines(t))
}

var _ = os.Getenv(childVariable) != "" && asyncspec.It("fails (it's on purpose)", func(ctx context.Context) {
	_ = offLoop(crossLocks)(ctx)
}, asyncspec.Seeds(1000))

func TestDeadlock(t *testing.T) {
	onlyAsChild(t)
	t.Run("it's (nested)", func(t *testing.T) { asynctest.Explore(t, 1000, offLoop(crossLocks), asynctest.Goroutines(t)) })
}
