package simulation_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/aio/aio/specs/internal/harness"
)

var (
	full       = flag.Bool("full", false, "run the slow specs: 10,000 seeds a twin, replay in 100 processes and under -race")
	goroutines = flag.Bool("goroutines", false, "count how often synctest finds each planted bug in its goroutine version")
)

func TestSimulation(t *testing.T) { Suite(t, "Simulation") }

var _ = CheckLeaks()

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
