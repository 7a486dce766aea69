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
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

func shell(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

func sleepCommand() *exec.Cmd { return exec.Command("sleep", "60") }

func expectReaped(cmd *exec.Cmd) {
	GinkgoHelper()
	Expect(cmd.ProcessState).NotTo(BeNil())
	Expect(syscall.Kill(cmd.Process.Pid, 0)).To(MatchError(syscall.ESRCH), "a zombie would still answer")
}

func firstLine(r io.Reader) string {
	return strings.TrimSpace(Must(bufio.NewReader(r).ReadString('\n')))
}

var _ = Describe("A subprocess", func() {
	asyncspec.It("converses through its pipes", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, shell("cat; echo done >&2"), allPipes...))
		WriteText(p.Stdin, "hello")
		ExpectText(p.Stdout, "hello")
		Expect(p.Stdin.Close()).To(Succeed())
		Expect(io.ReadAll(p.Stderr)).To(BeEquivalentTo("done\n"))
		Expect(p.Wait(ctx)).To(Succeed())
	}, asyncspec.Real())

	asyncspec.It("has only the pipes that were asked for, and otherwise what exec.Cmd gives it", func(ctx context.Context) {
		var out bytes.Buffer
		cmd := shell(`echo $$ $WORD $(cat)`)
		cmd.Stdin, cmd.Stdout, cmd.Env = strings.NewReader("input"), &out, append(os.Environ(), "WORD=word")
		p := Must(subprocess.Start(ctx, cmd))
		Expect([]any{p.Stdin, p.Stdout, p.Stderr}).To(HaveEach(BeNil()))
		Expect(p.Wait(ctx)).To(Succeed())
		Expect(out.String()).To(Equal(strconv.Itoa(p.Pid()) + " word input\n"))
	}, asyncspec.Real())

	asyncspec.It("gives every Wait the *exec.ExitError, and leaves its output readable", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, shell("echo last; exit 3"), subprocess.PipeStdout))
		other := spawnCall(ctx, func() error { return p.Wait(ctx) })
		Expect([]error{p.Wait(ctx), p.Wait(ctx), AwaitErr(ctx, other)}).
			To(HaveEach(And(BeAssignableToTypeOf(&exec.ExitError{}), HaveField("ExitCode()", 3))))
		Expect(io.ReadAll(p.Stdout)).To(BeEquivalentTo("last\n"))
		Expect(readByte(p.Stdout)).To(BeIdenticalTo(io.EOF))
	}, asyncspec.Real())

	asyncspec.It("is waited for although its own child keeps stdout open", func(ctx context.Context) {
		r, w, err := os.Pipe() // the grandchild lasts until w closes
		Expect(err).NotTo(HaveOccurred())
		defer r.Close()
		defer w.Close()
		cmd := shell("cat <&3 & echo so far")
		cmd.ExtraFiles = []*os.File{r}
		p := Must(subprocess.Start(ctx, cmd, subprocess.PipeStdout))
		Expect(p.Wait(ctx)).To(Succeed())
		ExpectText(p.Stdout, "so far\n")
		Expect(briefly(ctx, func() error { return readByte(p.Stdout) })).To(MatchError(context.DeadlineExceeded))
	}, asyncspec.Real())

	asyncspec.It("gets a signal, and none after it has been reaped", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, sleepCommand()))
		Expect(p.Signal(syscall.SIGTERM)).To(Succeed())
		Expect(p.Wait(ctx)).To(MatchError("signal: terminated"))
		Expect(p.Signal(syscall.SIGTERM)).To(MatchError(os.ErrProcessDone))
		Expect(p.Kill()).To(MatchError(os.ErrProcessDone))
	}, asyncspec.Real())

	asyncspec.It("is left alone when only Wait's ctx, or a read's scope, ends", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, exec.Command("cat"), allPipes...))
		Expect(inEndedScope(ctx, p.Wait)).To(MatchError(context.Canceled))
		Expect(briefly(ctx, func() error { return readByte(p.Stdout) })).To(MatchError(context.DeadlineExceeded))
		WriteText(p.Stdin, "alive")
		ExpectText(p.Stdout, "alive")
	}, asyncspec.Real())

	asyncspec.It("suspends a writer while it does not read, and fails that when it exits", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, sleepCommand(), subprocess.PipeStdin))
		writer := spawnCall(ctx, func() error { return ErrOf(p.Stdin.Write(zeros)) })
		Pause(ctx, moment)
		Expect(writer.IsDone()).To(BeFalse())
		Expect(p.Kill()).To(Succeed())
		Expect(AwaitErr(ctx, writer)).To(Or(MatchError(syscall.EPIPE), MatchError(os.ErrClosed)))
	}, asyncspec.Real())

	asyncspec.It("wakes the reader of a pipe that is closed", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, sleepCommand(), subprocess.PipeStdout))
		reader := spawnCall(ctx, func() error { return readByte(p.Stdout) })
		Expect(p.Stdout.Close()).To(Succeed())
		Expect(AwaitErr(ctx, reader)).To(MatchError(os.ErrClosed))
	}, asyncspec.Real())

	asyncspec.It("is killed when the task that started it returns, unless it was detached", func(ctx context.Context) {
		var bound, detached *subprocess.Process
		Must(async.Spawn(ctx, func(ctx context.Context) error {
			bound = Must(subprocess.Start(ctx, sleepCommand()))
			detached = Must(subprocess.Start(context.WithoutCancel(ctx), exec.Command("cat"), allPipes...))
			return nil
		}).Await(ctx))
		Expect(bound.Wait(ctx)).To(MatchError("signal: killed"))
		WriteText(detached.Stdin, "alive")
		ExpectText(detached.Stdout, "alive")
	}, asyncspec.Real())

	asyncspec.It("is never started, or else killed and reaped, at whichever step its ctx ends", func(ctx context.Context) {
		started := 0
		for steps := 0; started < 8; steps += 1 + steps/2 {
			cmd := sleepCommand()
			var p *subprocess.Process
			owner := async.Spawn(ctx, func(ctx context.Context) (err error) {
				p, err = subprocess.Start(ctx, cmd, allPipes...)
				if err != nil {
					return err
				}
				return p.Wait(ctx)
			})
			for range steps {
				Expect(async.Yield(ctx)).To(Succeed())
			}
			owner.Cancel()
			if err := AwaitErr(ctx, owner); p == nil {
				Expect(err).To(MatchError(context.Canceled))
				Expect(cmd.Process).To(BeNil())
				continue
			}
			started++
			Expect(p.Wait(ctx)).To(MatchError("signal: killed"))
			expectReaped(cmd)
		}
	}, asyncspec.Real())

	It("is killed and reaped when the loop closes, detached or not, and its pipes close", func() {
		cmds, before := []*exec.Cmd{sleepCommand(), sleepCommand()}, Descriptors()
		var p *subprocess.Process
		Real(func(ctx context.Context) {
			p = Must(subprocess.Start(context.WithoutCancel(ctx), cmds[0], allPipes...))
			Pause(ctx, moment)
			Must(subprocess.Start(ctx, cmds[1], allPipes...))
		})
		for _, cmd := range cmds {
			expectReaped(cmd)
		}
		Expect(Descriptors()).To(BeNumerically("<=", before))
		Expect(p.Wait(context.Background())).To(MatchError("signal: killed"))
		Expect(readByte(p.Stdout)).To(MatchError(os.ErrClosed))
	})

	It("works from a plain goroutine and from another loop's task", func() {
		_, owner := NewRunningLoop()
		converse := func() {
			p := Must(subprocess.Start(owner, shell("read line; echo $line"), allPipes...))
			WriteText(p.Stdin, "hello\n")
			Expect(firstLine(p.Stdout)).To(Equal("hello"))
			Expect(p.Wait(owner)).To(Succeed())
			stdout, _, err := subprocess.Communicate(owner, exec.Command("cat"), []byte("again"))
			Expect(stdout, err).To(BeEquivalentTo("again"))
		}
		converse()
		Real(func(context.Context) { converse() })
	})

	asyncspec.It("holds no thread while it runs", func(ctx context.Context) {
		linuxOnly("elsewhere there is no pidfd")
		SkipUnder(Qemu, "CLONE_PIDFD")
		p := Must(subprocess.Start(ctx, sleepCommand()))
		Pause(ctx, moment)
		var stacks strings.Builder
		Expect(pprof.Lookup("goroutine").WriteTo(&stacks, 1)).To(Succeed())
		Expect(stacks.String()).NotTo(ContainSubstring("exec.(*Cmd).Wait"), "child %d", p.Pid())
	}, asyncspec.Real())

	asyncspec.It("that cannot start is named, leaves no descriptor, and leaves cmd as it came", func(ctx context.Context) {
		before := baseline(ctx)
		for program, cause := range map[string]error{"no-such-program": exec.ErrNotFound, "/no/such/program": fs.ErrNotExist} {
			cmd := exec.Command(program)
			Expect(subprocess.Start(ctx, cmd, allPipes...)).Error().To(And(MatchError(cause), MatchError(ContainSubstring(program))))
			Expect([]any{cmd.Stdin, cmd.Stdout, cmd.Stderr}).To(HaveEach(BeNil()))
		}
		taken := sleepCommand()
		taken.Stderr = io.Discard
		Expect(subprocess.Start(ctx, taken, allPipes...)).Error().To(MatchError(ContainSubstring("cmd.Stderr is already set")))
		Expect(subprocess.Start(ctx, sleepCommand(), subprocess.PipeStdin, 7)).Error().To(MatchError(ContainSubstring("no pipe 7")))
		Expect(subprocess.Start(ctx, nil)).Error().To(MatchError(ContainSubstring("cmd is nil")))
		Expect(subprocess.Start(context.Background(), sleepCommand())).Error().To(MatchError(async.ErrNoLoop))
		Expect(Descriptors()).To(Equal(before))
	}, asyncspec.Real())

	asyncspec.It("is refused on the simulated loop", func(ctx context.Context) {
		cmd := sleepCommand()
		refusal := And(MatchError(errors.ErrUnsupported), MatchError(ContainSubstring("simulated loop")))
		Expect(subprocess.Start(ctx, cmd)).Error().To(refusal)
		Expect(subprocess.Communicate(ctx, cmd, nil)).Error().To(refusal)
		Expect(cmd.Process).To(BeNil())
	})
})

var _ = Describe("Communicate", func() {
	asyncspec.It("feeds and drains more than the pipes hold, all at once", func(ctx context.Context) {
		input := noise(1 << 20)
		stdout, stderr, err := subprocess.Communicate(ctx, shell("head -c 300000 /dev/zero >&2; cat"), input)
		Expect(bytes.Equal(stdout, input), err).To(BeTrue())
		Expect(len(stderr)).To(Equal(300_000)) //nolint:ginkgolinter // A failure would print it all.
	}, asyncspec.Real())

	asyncspec.It("does not fail a child that leaves its input unread", func(ctx context.Context) {
		stdout, _, err := subprocess.Communicate(ctx, shell("echo no"), zeros)
		Expect(stdout, err).To(BeEquivalentTo("no\n"))
	}, asyncspec.Real())

	asyncspec.It("returns the output with the exit error", func(ctx context.Context) {
		stdout, stderr, err := subprocess.Communicate(ctx, shell("cat; echo out; echo err >&2; exit 2"), nil)
		Expect(err).To(HaveField("ExitCode()", 2))
		Expect(string(stdout) + string(stderr)).To(Equal("out\nerr\n"))
	}, asyncspec.Real())

	asyncspec.It("kills and reaps the child when ctx ends, and returns the output so far with ctx's error", func(ctx context.Context) {
		flag := GinkgoT().TempDir() + "/written"
		cmd := shell(`echo so far; head -c 300000 /dev/zero; : > "$0"; exec sleep 60`) // more than a pipe holds
		cmd.Args = append(cmd.Args, flag)
		short, cancel := context.WithCancel(ctx)
		spawnCall(ctx, func() error {
			asyncspec.Eventually(ctx, flag).Should(BeAnExistingFile())
			cancel()
			return nil
		})
		stdout, _, err := subprocess.Communicate(short, cmd, nil)
		Expect(err).To(BeIdenticalTo(context.Canceled))
		Expect(string(bytes.TrimRight(stdout, "\x00"))).To(Equal("so far\n"))
		expectReaped(cmd)
	}, asyncspec.Real())
})
