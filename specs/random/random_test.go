package random_test

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
)

var (
	programs = flag.Int("programs", 0, "how many programs to run on each loop; by default a quick slice")
	first    = flag.Uint64("first", 1, "the seed of the first program")
	duration = flag.Duration("duration", 0, "how long to run programs on each loop, or until -programs have run")
	repeat   = flag.Int("repeat", 1, "how often to run each program, for a fault that depends on real time")
)

func TestRandom(t *testing.T) { Suite(t, "Random programs") }

var _ = DescribeTable("Random programs run every task once, lose no failure, item or permit, and leave nothing behind",
	func(loop string, quickSlice int) {
		count := *programs
		if count == 0 && *duration == 0 {
			count = quickSlice
		}
		stepsRun := map[*kind]int{}
		start, done, steps := time.Now(), 0, 0
		for ; (count == 0 || done < count) && (*duration == 0 || time.Since(start) < *duration); done++ {
			for range *repeat {
				p := generate(*first+uint64(done), loop == "simulated")
				if faults := check(p); len(faults) > 0 {
					again := fmt.Sprintf("go test ./specs/random -ginkgo.focus %s -first %d -programs 1 -repeat 1000", loop, p.seed)
					Fail(fmt.Sprintf("%s\n\n%v\nTo run it again: %s", strings.Join(faults, "\n"), p, again))
				}
				for _, s := range p.steps {
					if s.ran.Load() {
						stepsRun[s.kind]++
						steps++
					}
				}
			}
		}
		AddReportEntry(fmt.Sprintf("%d programs ran %d steps on the %s loop in %v", done, steps, loop, time.Since(start).Round(time.Millisecond)))
		if done >= quickSlice {
			for _, k := range kinds {
				Expect(stepsRun[k]).To(BeNumerically(">", 0), "steps of the kind %q that ran", k.name)
			}
		}
	},
	Entry("on the simulated loop", "simulated", 3000),
	Entry("on the real loop", "real", 300),
)

// check runs p, and adds to its faults what it leaves behind.
func check(p *program) []string {
	descriptors := Descriptors
	if p.simulated && p.seed%16 != 1 {
		descriptors = func() int { return 0 } // a simulation opens none, so a sample will do
	}
	goroutinesBefore, descriptorsBefore := runtime.NumGoroutine(), descriptors()
	// A goroutine of its own has a shallow stack, which makes the loop's check for a locked thread cheap.
	result := make(chan []string, 1)
	go func() { result <- run(p) }()
	var faults []string
	select {
	case faults = <-result:
	case <-time.After(2 * shutdownLimit):
		return []string{"the program hangs:\n" + otherGoroutines()}
	}
	if !returnsTo(goroutinesBefore, runtime.NumGoroutine) {
		faults = append(faults, "goroutines are left over:\n"+otherGoroutines())
	}
	if !returnsTo(descriptorsBefore, descriptors) {
		faults = append(faults, fmt.Sprintf("%d descriptors are left over", descriptors()-descriptorsBefore))
	}
	return faults
}

// returnsTo gives a goroutine that has done its work the time to exit. Eventually would cost more than a program.
func returnsTo(baseline int, count func() int) bool {
	for tries := 0; count() > baseline; tries++ {
		switch {
		case tries < 200:
			runtime.Gosched()
		case tries < 5000:
			time.Sleep(time.Millisecond)
		default:
			return false
		}
	}
	return true
}

// otherGoroutines returns the stacks of the goroutines that are not the test runner's.
func otherGoroutines() string {
	dump := make([]byte, 1<<20)
	stacks := strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
	return strings.Join(slices.DeleteFunc(stacks, regexp.MustCompile(`onsi/ginkgo|\ntesting\.|os/signal`).MatchString), "\n\n")
}
