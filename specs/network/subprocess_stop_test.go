//go:build unix

package network_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

// interruptible is a shell that runs onInterrupt when it gets the SIGINT of its Cancel.
type interruptible struct {
	*exec.Cmd
	flag    string // a file that exists once the shell has set its trap
	cancels atomic.Int32
}

func newInterruptible(ctx context.Context, onInterrupt string, delay time.Duration) *interruptible {
	c := &interruptible{flag: GinkgoT().TempDir() + "/ready"}
	c.Cmd = exec.CommandContext(ctx, "sh", "-c", `trap "$1" INT; : > "$0"; while :; do sleep 0.01; done`, c.flag, onInterrupt)
	c.WaitDelay = delay
	c.Cancel = func() error {
		c.cancels.Add(1)
		return c.Process.Signal(os.Interrupt)
	}
	return c
}

func (c *interruptible) ready() bool { return ErrOf(os.Stat(c.flag)) == nil }

var _ = Describe("A subprocess with a Cancel", func() {
	DescribeTable("when its ctx ends", func(shareCtx bool, onInterrupt string, delay time.Duration, outcome string) {
		Real(func(ctx context.Context) {
			short, cancel := context.WithCancel(ctx)
			defer cancel()
			own := context.Background()
			if shareCtx {
				own = short
			}
			c := newInterruptible(own, onInterrupt, delay)
			p := Must(subprocess.Start(short, c.Cmd))
			asyncspec.Eventually(ctx, c.ready).Should(BeTrue())
			cancel()
			Expect(p.Wait(ctx)).To(MatchError(outcome))
			Expect(c.cancels.Load()).To(BeEquivalentTo(min(delay, 1)))
		})
	},
		Entry("has WaitDelay to exit", false, "sleep 0.05; exit 3", time.Minute, "exit status 3"),
		Entry("is cancelled once although the command has that ctx too", true, "sleep 0.05; exit 3", time.Minute, "exit status 3"),
		Entry("is killed after WaitDelay", false, ":", 5*moment, "signal: killed"),
		Entry("is killed at once without a WaitDelay", false, "exit 3", time.Duration(0), "signal: killed"),
	)

	It("has WaitDelay to exit when the loop closes", func() {
		c := newInterruptible(context.Background(), "sleep 0.05; exit 3", time.Minute)
		Real(func(ctx context.Context) {
			Must(subprocess.Start(context.WithoutCancel(ctx), c.Cmd))
			asyncspec.Eventually(ctx, c.ready).Should(BeTrue())
		})
		Expect(c.ProcessState.ExitCode()).To(Equal(3))
	})

	asyncspec.It("is read by Communicate while it cleans up", func(ctx context.Context) {
		short, cancel := context.WithCancel(ctx)
		defer cancel()
		c := newInterruptible(short, "head -c 300000 /dev/zero; exit 0", time.Minute)
		spawnCall(ctx, func() error {
			asyncspec.Eventually(ctx, c.ready).Should(BeTrue())
			cancel()
			return nil
		})
		stdout, _, err := subprocess.Communicate(short, c.Cmd, nil)
		Expect(err).To(BeIdenticalTo(context.Canceled))
		Expect(len(stdout)).To(Equal(300_000)) //nolint:ginkgolinter // A failure would print it all.
		Expect(c.ProcessState.Success()).To(BeTrue())
	}, asyncspec.Real())
})

var _ = Describe("A subprocess with only a WaitDelay", func() {
	asyncspec.It("is killed at once, since nothing asks it to exit", func(ctx context.Context) {
		cmd := sleepCommand()
		cmd.WaitDelay = time.Hour
		short, cancel := context.WithCancel(ctx)
		p := Must(subprocess.Start(short, cmd))
		cancel()
		Expect(p.Wait(ctx)).To(MatchError("signal: killed"))
	}, asyncspec.Real())

	DescribeTable("holds Communicate no longer than that with a pipe that its own child keeps open", func(exit string, outcome OmegaMatcher) {
		Real(func(ctx context.Context) {
			r, w, err := os.Pipe() // The grandchild lasts until w closes.
			Expect(err).NotTo(HaveOccurred())
			defer r.Close()
			defer w.Close()
			cmd := shell("cat <&3 & echo so far; exit " + exit)
			cmd.ExtraFiles, cmd.WaitDelay = []*os.File{r}, 5*moment
			stdout, _, err := subprocess.Communicate(ctx, cmd, nil)
			Expect(err).To(outcome)
			Expect(stdout).To(BeEquivalentTo("so far\n"))
		})
	},
		Entry("after a success", "0", MatchError(exec.ErrWaitDelay)),
		Entry("after a failure", "3", MatchError("exit status 3")),
	)
})

var _ = Describe("Starting many children at once", func() {
	const children = 100

	asyncspec.It("lets timers fire in between", func(ctx context.Context) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
		var starters []*async.Task[struct{}]
		started := 0
		for range children {
			starters = append(starters, async.Spawn(ctx, func(ctx context.Context) error {
				defer func() { started++ }()
				return ErrOf(subprocess.Start(ctx, exec.Command("true")))
			}))
		}
		for started < children {
			before := started
			Pause(ctx, time.Microsecond)
			Expect(started-before).To(BeNumerically("<=", 3), "children started during one short sleep")
		}
		ExpectSuccess(ctx, starters...)
	}, asyncspec.Real())

	asyncspec.It("never starts those whose ctx ends while they wait", func(ctx context.Context) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
		cmds := []*exec.Cmd{sleepCommand(), sleepCommand()}
		first := async.Spawn(ctx, func(ctx context.Context) error { return ErrOf(subprocess.Start(ctx, cmds[0])) })
		second := async.Spawn(ctx, func(ctx context.Context) error { return ErrOf(subprocess.Start(ctx, cmds[1])) })
		Turns(ctx, 1)
		second.Cancel()
		Expect(AwaitErr(ctx, second)).To(MatchError(context.Canceled))
		Expect(cmds[1].Process).To(BeNil())
		ExpectSuccess(ctx, first)
	}, asyncspec.Real())
})

var _ = Describe("A subprocess whose own child keeps a copied output open", func() {
	DescribeTable("is done", func(delay time.Duration, outcome error) {
		Real(func(ctx context.Context) {
			r, w, err := os.Pipe() // The grandchild lasts until w closes.
			Expect(err).NotTo(HaveOccurred())
			defer r.Close()
			defer w.Close()
			cmd := shell("cat <&3 &")
			cmd.ExtraFiles, cmd.WaitDelay, cmd.Stdout = []*os.File{r}, delay, io.Discard
			short, cancel := context.WithCancel(ctx)
			defer cancel()
			p := Must(subprocess.Start(short, cmd))
			if delay == 0 {
				asyncspec.Eventually(ctx, func() bool { return errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone) }).Should(BeTrue())
				cancel()
			}
			Expect(p.Wait(ctx)).To(MatchError(outcome))
		})
	},
		Entry("after its WaitDelay", moment, exec.ErrWaitDelay),
		Entry("when its ctx ends", time.Duration(0), context.Canceled),
	)
})
