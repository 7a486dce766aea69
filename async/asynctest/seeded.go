package asynctest

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aio/aio/internal/sim/bubble"
)

// This file is what changes when cmd/aiotest has built the test, so that the seed orders goroutines too.

// seededProgram is the part of a program that only aiotest uses.
type seededProgram struct {
	// warmUp is whether a seed that passes is run again. Libraries fill their caches in a process's first run, which so has
	// other choices than the run in which Explore found the seed.
	warmUp   bool
	released atomic.Bool // Go's scheduler has had to take a run over.
	command  func() string
}

// seedsGoroutines reports whether the seed decides the order of p's goroutines.
func (p *program) seedsGoroutines() bool { return p.bubbleTest != nil && bubble.Seeded() }

// leavesOrderToGo reports whether p has goroutines whose order is not the seed's.
func (p *program) leavesOrderToGo() bool { return p.bubbleTest != nil && !bubble.Seeded() }

// schedule returns how aiotest's runtime is to order r's goroutines.
func (r *run) schedule() bubble.Schedule {
	if !bubble.Seeded() {
		return bubble.Schedule{}
	}
	s := bubble.Schedule{Seed: r.seed.n, Only: r.only, Impatient: r.released.Load()}
	switch {
	case r.lines || r.Tracing():
		s.Detail = bubble.WithLines
	case r.record:
		s.Detail = bubble.WithoutLines
	}
	s.LastWords = r.op + " was running in the default order, and will again."
	if r.seed.set {
		s.LastWords = fmt.Sprintf("%s was running seed %d.\n%s", r.op, r.seed.n, r.seededReplayLines())
	}
	return s
}

// noteSchedule keeps why r does not replay, if the runtime knows of a reason.
func (r *run) noteSchedule(outcome bubble.Outcome) {
	which := "This run"
	if r.seed.set {
		which = fmt.Sprintf("Seed %d", r.seed.n)
	}
	switch {
	case outcome.Released:
		r.released.Store(true)
		r.unseeded = which + " does not replay: a goroutine kept the others from their turn, so Go's scheduler took over. " +
			"It spins on an atomic, computes for seconds, or waits on something real, such as a pipe."
	case outcome.Disturbed:
		r.unseeded = which + " does not replay: something outside the run woke one of its goroutines. " +
			"Make channels, contexts and mutexes inside the function under test."
	}
}

// seededReplayLines says how to replay r, which has a seed, on aiotest's runtime.
func (r *run) seededReplayLines() string {
	return fmt.Sprintf("Replay it with %s=%d %s\nThe seed belongs to aiotest's runtime for %s, and gives another run under plain go test.",
		seedVariable, r.seed.n, r.command(), runtime.Version())
}

// aiotestCommand returns a function that returns the command line that runs p's test alone.
func (p *program) aiotestCommand() func() string {
	return sync.OnceValue(func() string {
		words := append([]string{"go", "tool", "aiotest"}, buildArguments()...)
		test, isTest := p.t.(*testing.T)
		if !isTest {
			test = p.bubbleTest
		}
		levels := strings.Split(test.Name(), "/")
		for i, name := range levels {
			levels[i] = "^" + regexp.QuoteMeta(name) + "$"
		}
		words = append(words, "-run", quoted(strings.Join(levels, "/")))
		if spec, ok := p.t.(interface{ Name() string }); ok && (p.spec != nil || fromGinkgo(p.t)) {
			words = append(words, "-ginkgo.focus", quoted(regexp.QuoteMeta(spec.Name())+"$"))
		}
		return strings.Join(words, " ")
	})
}

// buildArguments returns the arguments of go test that give the running binary, as far as they can change what a seed does.
func buildArguments() (words []string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "-race":
			words = append(words, s.Key)
		case "-tags":
			words = append(words, s.Key, quoted(s.Value))
		}
	}
	if pkg := strings.TrimSuffix(info.Path, ".test"); pkg != "" && pkg != "command-line-arguments" {
		words = append(words, pkg)
	}
	return words
}

// quoted returns text as one word of a POSIX shell.
func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// replayAdvice lists what keeps a program from replaying, and the cures.
func (p *program) replayAdvice() string {
	switch {
	case p.seedsGoroutines():
		return "Likely causes: state kept between runs, a map with pointers for keys, a finalizer, or something real, such as a file."
	case p.bubbleTest != nil:
		return "Likely causes: math/rand or crypto/rand, the order of goroutines or of a map, a select, or state kept between runs.\n" +
			"Run the test with go tool aiotest, which puts all but the last under the seed."
	}
	return "Likely causes: math/rand or crypto/rand (use async.Rand), time.Now (use async.Now), the order of a map\n" +
		"(sort its keys), state kept between runs, or goroutines that race with each other. With asynctest.Goroutines,\n" +
		"go tool aiotest puts all of these but the state under the seed."
}
