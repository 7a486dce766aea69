package network_test

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"strings"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

// endless reads zeros for ever.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

var _ = Describe("A subprocess whose streams are not files", func() {
	asyncspec.It("has all of its input and output copied when Wait returns, and its command keeps them", func(ctx context.Context) {
		input := noise(1 << 20)
		var output bytes.Buffer
		cmd := child("cat")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &output, &output
		Expect(Must(subprocess.Start(ctx, cmd)).Wait(ctx)).To(Succeed())
		Expect(bytes.Equal(output.Bytes(), input)).To(BeTrue())
		Expect(cmd.Stdout).To(BeIdenticalTo(&output))
	}, asyncspec.Real())

	asyncspec.It("fails with the error of its input", func(ctx context.Context) {
		cmd := child("cat")
		cmd.Stdin = io.MultiReader(strings.NewReader("half"), iotest.ErrReader(ErrBoom))
		Expect(Must(subprocess.Start(ctx, cmd)).Wait(ctx)).To(MatchError(ErrBoom))
	}, asyncspec.Real())

	asyncspec.It("ends although a connection gives it no input, and leaves the connection usable", func(ctx context.Context) {
		client, server := tcpPair(ctx)
		cmd := child("fail")
		cmd.Stdin = server
		Expect(Must(subprocess.Start(ctx, cmd)).Wait(ctx)).To(BeAssignableToTypeOf(&exec.ExitError{}))
		WriteText(client, "later")
		ExpectText(server, "later")
	}, asyncspec.Real())

	// Real fails if closing runs into the shutdown limit.
	DescribeTable("lets the loop close", func(connect func(context.Context, *exec.Cmd)) {
		Real(func(ctx context.Context) {
			cmd := child("cat")
			connect(ctx, cmd)
			Must(subprocess.Start(ctx, cmd))
		})
	},
		Entry("with a silent connection as its input", func(ctx context.Context, cmd *exec.Cmd) { _, cmd.Stdin = tcpPair(ctx) }),
		Entry("with an input that nothing can interrupt", func(_ context.Context, cmd *exec.Cmd) {
			r, w := io.Pipe()
			DeferCleanup(w.Close)
			cmd.Stdin = r
		}),
	)

	asyncspec.It("ends with its ctx although nobody reads the connection that has its output", func(ctx context.Context) {
		client, server := tcpPair(ctx)
		cmd := child("cat")
		first, written := io.Pipe()
		cmd.Stdin, cmd.Stdout = endless{}, writerFunc(func([]byte) (int, error) {
			_ = written.Close()
			return 0, ErrOf(io.Copy(server, endless{}))
		})
		short, cancel := context.WithCancel(ctx)
		p := Must(subprocess.Start(short, cmd))
		inJob(ctx, func() { _ = readByte(first) })
		cancel()
		Expect(p.Wait(ctx)).To(BeAssignableToTypeOf(&exec.ExitError{}))
		Expect(client.Close()).To(Succeed())
	}, asyncspec.Real())
})

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }
