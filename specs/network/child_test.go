package network_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

// roleVariable names one of roles. It makes this binary a child process for specs that cannot count on a shell.
const roleVariable = "NETWORK_SPEC_ROLE"

var roles = map[string]func(args []string) error{
	"cat":   func([]string) error { return ErrOf(io.Copy(os.Stdout, os.Stdin)) },
	"fail":  func([]string) error { return errors.New("failed") },
	"sleep": func([]string) error { time.Sleep(time.Minute); return nil },
	"crowd": func(args []string) error { return beCrowd(args[0]) },
}

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		m.Run()
	} else if err := role(os.Args[1:]); err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
}

func child(role string, args ...string) *exec.Cmd {
	cmd := Command(context.Background(), Must(os.Executable()), args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

const crowd = 10_000

// beCrowd opens that many connections, in a process whose descriptors count apart from the server's.
func beCrowd(address string) (err error) {
	deadline := time.Now().Add(5 * time.Minute)
	conns := make([]net.Conn, crowd)
	for i := range conns {
		conns[i], err = (&net.Dialer{Deadline: deadline}).Dial("tcp", address)
		if err != nil {
			return err
		}
		_ = conns[i].SetDeadline(deadline)
		if _, err := fmt.Fprintf(conns[i], "%05d", i); err != nil {
			return err
		}
	}
	for i, c := range conns {
		if reply, err := io.ReadAll(c); err != nil || string(reply) != fmt.Sprintf("%05d", i) {
			return fmt.Errorf("client %d got %q: %w", i, reply, err)
		}
	}
	return nil
}

var allPipes = []subprocess.Pipe{subprocess.PipeStdin, subprocess.PipeStdout, subprocess.PipeStderr}

var _ = Describe("On every system, a subprocess", func() {
	// expectRunning holds only if the loop has not waited for the child, which sleeps for a minute.
	expectRunning := func(ctx context.Context, p *subprocess.Process) {
		GinkgoHelper()
		Expect(p.Kill()).To(Succeed())
		Expect(p.Wait(ctx)).To(BeAssignableToTypeOf(&exec.ExitError{}))
	}

	asyncspec.It("is fed and drained by Communicate", func(ctx context.Context) {
		input := noise(1 << 20)
		stdout, _, err := subprocess.Communicate(ctx, child("cat"), input)
		Expect(bytes.Equal(stdout, input), err).To(BeTrue())
	}, asyncspec.Real())

	asyncspec.It("gives its exit status and its error output, although it left its input unread", func(ctx context.Context) {
		_, stderr, err := subprocess.Communicate(ctx, child("fail"), zeros)
		Expect(err).To(HaveField("ExitCode()", 1))
		Expect(stderr).To(BeEquivalentTo("failed"))
	}, asyncspec.Real())

	asyncspec.It("is killed and reaped when its ctx ends, and gets no signal after that", func(ctx context.Context) {
		short, cancel := context.WithCancel(ctx)
		p := Must(subprocess.Start(short, child("sleep"), allPipes...))
		cancel()
		Expect(p.Wait(ctx)).To(BeAssignableToTypeOf(&exec.ExitError{}))
		Expect(p.Kill()).To(MatchError(os.ErrProcessDone))
		Expect(readByte(p.Stdout)).To(BeIdenticalTo(io.EOF))
	}, asyncspec.Real())

	asyncspec.It("does not hold the loop when a pipe is closed just as a read begins", func(ctx context.Context) {
		for range 5 {
			p := Must(subprocess.Start(ctx, child("sleep"), allPipes...))
			for _, output := range []io.ReadCloser{p.Stdout, p.Stderr} {
				reader := spawnCall(ctx, func() error { return readByte(output) })
				Expect(output.Close()).To(Succeed())
				Expect(AwaitErr(ctx, reader)).To(MatchError(os.ErrClosed))
			}
			expectRunning(ctx, p)
		}
	}, asyncspec.Real())

	asyncspec.It("does not hold the loop when a write is given up, or its pipe closed", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, child("sleep"), subprocess.PipeStdin))
		write := func() error { return ErrOf(p.Stdin.Write(zeros)) }
		Expect(briefly(ctx, write)).To(MatchError(context.DeadlineExceeded))
		writer := spawnCall(ctx, write)
		Expect(p.Stdin.Close()).To(Succeed())
		Expect(AwaitErr(ctx, writer)).To(MatchError(os.ErrClosed))
		expectRunning(ctx, p)
	}, asyncspec.Real())

	asyncspec.It("gets exactly the bytes that interrupted writes have counted", func(ctx context.Context) {
		p := Must(subprocess.Start(ctx, child("cat"), subprocess.PipeStdin, subprocess.PipeStdout))
		input, counted := noise(4<<20), 0
		for range 3 {
			scratch := bytes.Clone(input[counted:])
			Expect(briefly(ctx, func() error {
				n, err := p.Stdin.Write(scratch)
				counted += n
				return err
			})).To(MatchError(context.DeadlineExceeded))
			clear(scratch) // The bytes are the caller's again.
		}
		Expect(p.Stdin.Close()).To(Succeed())
		got, err := io.ReadAll(p.Stdout)
		Expect(bytes.Equal(got, input[:counted]), err).To(BeTrue(), "got %d of %d bytes", len(got), counted)
		Expect(p.Wait(ctx)).To(Succeed())
	}, asyncspec.Real())
})
