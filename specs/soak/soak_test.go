//go:build linux

// The soak runs the key-value server and the TLS echo server side by side, short of descriptors and under a stream of
// signals. It takes two seconds unless told otherwise:
//
//	go test ./specs/soak -v -timeout 15m -duration 10m
package soak_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/specs/internal/launch"
)

var duration = flag.Duration("duration", 2*time.Second, "how long the servers are under load")

const (
	descriptorLimit = 24
	clientsEach     = 24 // more than fit under the limit
	memorySlack     = 4 << 20
	rounds          = 3 // the first one warms up
)

func TestSoak(t *testing.T) { Suite(t, "Soak") }

var _ = It("gives no wrong reply, and keeps memory and descriptors flat, while clients pipeline, stall and reset", func() {
	certificate, trust := launch.Certificate()
	targets := []*target{
		{name: "kv", Program: startConfined("examples/kv"), script: kvScript},
		{name: "TLS echo", Program: startConfined("examples/echo", certificate...), script: echoScript, tls: trust},
	}
	idle, warm := map[*target]int{}, map[*target]int64{}
	for _, t := range targets {
		// Some back ends open their selector only for the first connection.
		Expect(newClient(t, 0, 0).visit(converse)).To(Succeed())
		idle[t] = t.Descriptors()
	}
	start := time.Now()
	for round := range rounds {
		Expect(load(targets, round)).To(Succeed(), func() string {
			return fmt.Sprintf("the servers have reported %q and %q", surprises(targets[0]), surprises(targets[1]))
		})
		elapsed := time.Since(start).Round(100 * time.Millisecond)
		for _, t := range targets {
			// A connection that is served proves that those before it have left the backlog.
			Expect(newClient(t, 0, round).visit(converse)).To(Succeed())
			Eventually(t.Descriptors).Should(Equal(idle[t]), "descriptors of %s", t.name)
			memory := t.Memory("RssAnon")
			if round == 0 {
				warm[t] = memory
			}
			fmt.Printf("%-8s after %6v: %8d replies checked, %6d connections (%d reset), %5d KiB, %d descriptors\n",
				t.name, elapsed, t.replies.Load(), t.connections.Load(), t.resets.Load(),
				memory>>10, t.Descriptors())
			Expect(memory).To(BeNumerically("<", warm[t]+memorySlack), "memory of %s", t.name)
		}
	}
	for _, t := range targets {
		Expect(t.Signal(syscall.SIGTERM)).To(Succeed())
		Expect(t.ExitCode()).To(BeZero())
		Expect(t.Stderr.String()).To(ContainSubstring("too many open files"), "%s never met its limit", t.name)
		Expect(surprises(t)).To(BeEmpty())
	}
})

var provoked = regexp.MustCompile(`connection reset by peer|broken pipe|too many open files`)

// surprises returns what a server has logged, apart from what the clients mean to provoke.
func surprises(t *target) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(t.Stderr.String())), provoked.MatchString)
}

// startConfined lowers the hard limit too, since Go raises the soft one to meet it.
func startConfined(program string, args ...string) *launch.Program {
	script := fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, descriptorLimit)
	cmd := exec.Command("sh", append([]string{"-c", script, Build(program)}, args...)...)
	cmd.Env = append(os.Environ(), "GOGC=25") // little garbage, in which a leak could hide
	return launch.Server(cmd)
}

// load runs one round. It returns when every client has finished its last visit.
func load(targets []*target, round int) error {
	ctx, cancel := context.WithTimeout(context.Background(), *duration/rounds)
	defer cancel()
	g, ctx := errgroup.WithContext(ctx)
	for _, t := range targets {
		g.Go(func() error { return pester(ctx, t.Process) })
		for id := range clientsEach {
			g.Go(func() error { return newClient(t, id, round).run(ctx) })
		}
	}
	return g.Wait()
}

// pester sends signals that do not end a Go program, but interrupt its system calls.
func pester(ctx context.Context, p *os.Process) error {
	for ctx.Err() == nil {
		for _, sig := range []os.Signal{syscall.SIGURG, syscall.SIGWINCH, syscall.SIGCHLD, syscall.SIGSTOP, syscall.SIGCONT} {
			if err := p.Signal(sig); err != nil {
				return err
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}
