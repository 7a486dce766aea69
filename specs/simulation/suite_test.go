package simulation_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/specs/internal/harness"
)

var (
	full       = flag.Bool("full", false, "run the slow specs: 10,000 seeds a twin, replay in 100 processes and under -race")
	goroutines = flag.Bool("goroutines", false, "count how often synctest finds each planted bug in its goroutine version")
)

func TestSimulation(t *testing.T) { harness.Suite(t, "Simulation") }

var _ = harness.CheckLeaks()

type proc = func(context.Context) error

// recorder is an asynctest.TB that behaves as a *testing.T does.
type recorder struct {
	failed bool
	logs   []string
	fatal  string
}

func (r *recorder) Helper()      {}
func (r *recorder) Failed() bool { return r.failed }
func (r *recorder) Error()       { r.failed = true }

func (r *recorder) Logf(format string, args ...any) {
	r.logs = append(r.logs, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.failed, r.fatal = true, fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (r *recorder) log() string { return strings.Join(r.logs, "\n") }

// record runs a test on a goroutine of its own.
func record(test func(t *recorder)) *recorder {
	r, done := new(recorder), make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	return r
}

func explore(runs int, fn proc, opts ...asynctest.Option) *recorder {
	return record(func(t *recorder) { asynctest.Explore(t, runs, fn, opts...) })
}

func run(fn proc, opts ...asynctest.Option) *recorder {
	return record(func(t *recorder) { asynctest.Run(t, fn, opts...) })
}

// seedOf returns the seed that a report says to replay.
func seedOf(report string) string {
	_, rest, _ := strings.Cut(report, "Replay it with AIO_SEED=")
	return rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
}

func setSeed(seed string) { GinkgoT().Setenv("AIO_SEED", seed) }

// departures returns the lines of a report's last section.
func departures(report string) []string {
	_, section, _ := strings.Cut(report, "\nDepartures from the default order")
	return strings.Split(section, "\n  ")[1:]
}

// nextLine returns the line after its call, as a report spells it.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", path.Base(file), line+1)
}

// childVariable turns on the tests that only a spec's child process runs.
const childVariable = "SIMULATION_CHILD"

func inChild() bool { return os.Getenv(childVariable) != "" }

// child runs a test binary, and returns its output and whether it passed.
func child(binary string, env []string, args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0"), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}
