//go:build unix

package network_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/subprocess"
	"github.com/aio/aio/specs/internal/harness"
)

func shell(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

func sleeper() *exec.Cmd { return exec.Command("sleep", "60") }

func expectReaped(cmd *exec.Cmd) {
	GinkgoHelper()
	Expect(cmd.ProcessState).NotTo(BeNil())
	Expect(syscall.Kill(cmd.Process.Pid, 0)).To(MatchError(syscall.ESRCH), "a zombie would still answer")
}

func firstLine(r io.Reader) string {
	return strings.TrimSpace(must(bufio.NewReader(r).ReadString('\n')))
}

var allPipes = []subprocess.Pipe{subprocess.PipeStdin, subprocess.PipeStdout, subprocess.PipeStderr}

func itOnTheLoop(text string, body func(context.Context)) {
	It(text, Offset(1), func() { harness.Real(body) })
}

var _ = Describe("A subprocess", func() {
	it := itOnTheLoop

	it("converses through its pipes", func(ctx context.Context) {
		p := must(subprocess.Start(ctx, shell("cat; echo done >&2"), allPipes...))
		send(p.Stdin, "hello")
		receive(p.Stdout, "hello")
		Expect(p.Stdin.Close()).To(Succeed())
		Expect(io.ReadAll(p.Stderr)).To(BeEquivalentTo("done\n"))
		Expect(p.Wait(ctx)).To(Succeed())
	})

	it("has only the pipes that were asked for, and otherwise what exec.Cmd gives it", func(ctx context.Context) {
		var out bytes.Buffer
		cmd := shell(`echo $$ $WORD $(cat)`)
		cmd.Stdin, cmd.Stdout, cmd.Env = strings.NewReader("input"), &out, append(os.Environ(), "WORD=word")
		p := must(subprocess.Start(ctx, cmd))
		Expect([]any{p.Stdin, p.Stdout, p.Stderr}).To(HaveEach(BeNil()))
		Expect(p.Wait(ctx)).To(Succeed())
		Expect(out.String()).To(Equal(strconv.Itoa(p.Pid()) + " word input\n"))
	})

	it("gives every Wait the *exec.ExitError, and leaves its output readable", func(ctx context.Context) {
		p := must(subprocess.Start(ctx, shell("echo last; exit 3"), subprocess.PipeStdout))
		other := start(ctx, func() error { return p.Wait(ctx) })
		Expect([]error{p.Wait(ctx), p.Wait(ctx), outcome(ctx, other)}).
			To(HaveEach(And(BeAssignableToTypeOf(&exec.ExitError{}), HaveField("ExitCode()", 3))))
		Expect(io.ReadAll(p.Stdout)).To(BeEquivalentTo("last\n"))
		Expect(readByte(p.Stdout)).To(BeIdenticalTo(io.EOF))
	})

	it("is waited for although its own child keeps stdout open", func(ctx context.Context) {
		r, w, err := os.Pipe() // the grandchild lasts until w closes
		Expect(err).NotTo(HaveOccurred())
		defer r.Close()
		defer w.Close()
		cmd := shell("cat <&3 & echo so far")
		cmd.ExtraFiles = []*os.File{r}
		p := must(subprocess.Start(ctx, cmd, subprocess.PipeStdout))
		Expect(p.Wait(ctx)).To(Succeed())
		receive(p.Stdout, "so far\n")
		Expect(briefly(ctx, func() error { return readByte(p.Stdout) })).To(MatchError(context.DeadlineExceeded))
	})

	it("gets a signal, and none after it has been reaped", func(ctx context.Context) {
		p := must(subprocess.Start(ctx, sleeper()))
		Expect(p.Signal(syscall.SIGTERM)).To(Succeed())
		Expect(p.Wait(ctx)).To(MatchError("signal: terminated"))
		Expect(p.Signal(syscall.SIGTERM)).To(MatchError(os.ErrProcessDone))
		Expect(p.Kill()).To(MatchError(os.ErrProcessDone))
	})

	it("is left alone when only Wait's ctx, or a read's scope, ends", func(ctx context.Context) {
		p := must(subprocess.Start(ctx, exec.Command("cat"), allPipes...))
		Expect(cancelled(ctx, p.Wait)).To(MatchError(context.Canceled))
		Expect(briefly(ctx, func() error { return readByte(p.Stdout) })).To(MatchError(context.DeadlineExceeded))
		send(p.Stdin, "alive")
		receive(p.Stdout, "alive")
	})

	it("suspends a writer while it does not read, and fails that when it exits", func(ctx context.Context) {
		p := must(subprocess.Start(ctx, sleeper(), subprocess.PipeStdin))
		writer := start(ctx, func() error { return errorOf(p.Stdin.Write(zeros)) })
		pause(ctx)
		Expect(writer.IsDone()).To(BeFalse())
		Expect(p.Kill()).To(Succeed())
		Expect(outcome(ctx, writer)).To(Or(MatchError(syscall.EPIPE), MatchError(os.ErrClosed)))
	})

	it("wakes the reader of a pipe that is closed", func(ctx context.Context) {
		p := must(subprocess.Start(ctx, sleeper(), subprocess.PipeStdout))
		reader := start(ctx, func() error { return readByte(p.Stdout) })
		Expect(p.Stdout.Close()).To(Succeed())
		Expect(outcome(ctx, reader)).To(MatchError(os.ErrClosed))
	})

	it("is killed when the task that started it returns, unless it was detached", func(ctx context.Context) {
		var bound, detached *subprocess.Process
		must(async.Spawn(ctx, func(ctx context.Context) error {
			bound = must(subprocess.Start(ctx, sleeper()))
			detached = must(subprocess.Start(context.WithoutCancel(ctx), exec.Command("cat"), allPipes...))
			return nil
		}).Await(ctx))
		Expect(bound.Wait(ctx)).To(MatchError("signal: killed"))
		send(detached.Stdin, "alive")
		receive(detached.Stdout, "alive")
	})

	it("is never started, or else killed and reaped, at whichever step its ctx ends", func(ctx context.Context) {
		started := 0
		for steps := 0; started < 8; steps += 1 + steps/2 {
			cmd := sleeper()
			var p *subprocess.Process
			owner := async.Spawn(ctx, func(ctx context.Context) (err error) {
				if p, err = subprocess.Start(ctx, cmd, allPipes...); err != nil {
					return err
				}
				return p.Wait(ctx)
			})
			for range steps {
				Expect(async.Yield(ctx)).To(Succeed())
			}
			owner.Cancel()
			if err := outcome(ctx, owner); p == nil {
				Expect(err).To(MatchError(context.Canceled))
				Expect(cmd.Process).To(BeNil())
				continue
			}
			started++
			Expect(p.Wait(ctx)).To(MatchError("signal: killed"))
			expectReaped(cmd)
		}
	})

	It("is killed and reaped when the loop closes, detached or not, and its pipes close", func() {
		cmds, before := []*exec.Cmd{sleeper(), sleeper()}, harness.Descriptors()
		var p *subprocess.Process
		harness.Real(func(ctx context.Context) {
			p = must(subprocess.Start(context.WithoutCancel(ctx), cmds[0], allPipes...))
			pause(ctx)
			must(subprocess.Start(ctx, cmds[1], allPipes...))
		})
		for _, cmd := range cmds {
			expectReaped(cmd)
		}
		Expect(harness.Descriptors()).To(BeNumerically("<=", before))
		Expect(p.Wait(context.Background())).To(MatchError("signal: killed"))
		Expect(readByte(p.Stdout)).To(MatchError(os.ErrClosed))
	})

	It("works from a plain goroutine and from another loop's task", func() {
		_, owner := background()
		converse := func() {
			p := must(subprocess.Start(owner, shell("read line; echo $line"), allPipes...))
			send(p.Stdin, "hello\n")
			Expect(firstLine(p.Stdout)).To(Equal("hello"))
			Expect(p.Wait(owner)).To(Succeed())
			stdout, _, err := subprocess.Communicate(owner, exec.Command("cat"), []byte("again"))
			Expect(stdout, err).To(BeEquivalentTo("again"))
		}
		converse()
		harness.Real(func(context.Context) { converse() })
	})

	it("holds no thread while it runs", func(ctx context.Context) {
		linuxOnly("elsewhere there is no pidfd")
		p := must(subprocess.Start(ctx, sleeper()))
		pause(ctx)
		var stacks strings.Builder
		Expect(pprof.Lookup("goroutine").WriteTo(&stacks, 1)).To(Succeed())
		Expect(stacks.String()).NotTo(ContainSubstring("exec.(*Cmd).Wait"), "child %d", p.Pid())
	})

	it("that cannot start is named, leaves no descriptor, and leaves cmd as it came", func(ctx context.Context) {
		before := baseline(ctx)
		for program, cause := range map[string]error{"no-such-program": exec.ErrNotFound, "/no/such/program": fs.ErrNotExist} {
			cmd := exec.Command(program)
			Expect(subprocess.Start(ctx, cmd, allPipes...)).Error().To(And(MatchError(cause), MatchError(ContainSubstring(program))))
			Expect([]any{cmd.Stdin, cmd.Stdout, cmd.Stderr}).To(HaveEach(BeNil()))
		}
		taken := sleeper()
		taken.Stderr = io.Discard
		Expect(subprocess.Start(ctx, taken, allPipes...)).Error().To(MatchError(ContainSubstring("cmd.Stderr is already set")))
		Expect(subprocess.Start(ctx, sleeper(), subprocess.PipeStdin, 7)).Error().To(MatchError(ContainSubstring("no pipe 7")))
		Expect(subprocess.Start(ctx, nil)).Error().To(MatchError(ContainSubstring("cmd is nil")))
		Expect(subprocess.Start(context.Background(), sleeper())).Error().To(MatchError(async.ErrNoLoop))
		Expect(harness.Descriptors()).To(Equal(before))
	})

	It("is refused on the simulated loop", func() {
		harness.Sim(func(ctx context.Context) {
			cmd := sleeper()
			refusal := And(MatchError(errors.ErrUnsupported), MatchError(ContainSubstring("simulated loop")))
			Expect(subprocess.Start(ctx, cmd)).Error().To(refusal)
			Expect(subprocess.Communicate(ctx, cmd, nil)).Error().To(refusal)
			Expect(cmd.Process).To(BeNil())
		})
	})
})

var _ = Describe("Communicate", func() {
	it := itOnTheLoop

	it("feeds and drains more than the pipes hold, all at once", func(ctx context.Context) {
		input := noise(1 << 20)
		stdout, stderr, err := subprocess.Communicate(ctx, shell("head -c 300000 /dev/zero >&2; cat"), input)
		Expect(bytes.Equal(stdout, input), err).To(BeTrue())
		Expect(len(stderr)).To(Equal(300_000)) //nolint:ginkgolinter // A failure would print it all.
	})

	it("does not fail a child that leaves its input unread", func(ctx context.Context) {
		stdout, _, err := subprocess.Communicate(ctx, shell("echo no"), zeros)
		Expect(stdout, err).To(BeEquivalentTo("no\n"))
	})

	it("returns the output with the exit error", func(ctx context.Context) {
		stdout, stderr, err := subprocess.Communicate(ctx, shell("cat; echo out; echo err >&2; exit 2"), nil)
		Expect(err).To(HaveField("ExitCode()", 2))
		Expect(string(stdout) + string(stderr)).To(Equal("out\nerr\n"))
	})

	it("kills and reaps the child when ctx ends, and returns the output so far with ctx's error", func(ctx context.Context) {
		flag := GinkgoT().TempDir() + "/written"
		cmd := shell(`echo so far; head -c 300000 /dev/zero; : > "$0"; exec sleep 60`) // more than a pipe holds
		cmd.Args = append(cmd.Args, flag)
		short, cancel := context.WithCancel(ctx)
		start(ctx, func() error {
			until(ctx, func() bool { return errorOf(os.Stat(flag)) == nil })
			cancel()
			return nil
		})
		stdout, _, err := subprocess.Communicate(short, cmd, nil)
		Expect(err).To(BeIdenticalTo(context.Canceled))
		Expect(string(bytes.TrimRight(stdout, "\x00"))).To(Equal("so far\n"))
		expectReaped(cmd)
	})
})
