package files_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/file"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("A named pipe", func() {
	var name string
	BeforeEach(func() {
		name = filepath.Join(GinkgoT().TempDir(), "pipe")
		Expect(syscall.Mkfifo(name, 0o600)).To(Succeed())
	})
	// bothEnds opens the pipe so that it has a reader and a writer until the spec ends.
	bothEnds := func() *os.File {
		f := Must(os.OpenFile(name, os.O_RDWR, 0))
		DeferCleanup(f.Close)
		return f
	}
	expectTimeout := func(ctx context.Context, call Proc) {
		GinkgoHelper()
		Expect(timeout.Do(ctx, 10*time.Millisecond, call)).To(MatchError(context.DeadlineExceeded))
	}

	asyncspec.It("lets a Timeout end a read, which has consumed nothing", func(ctx context.Context) {
		other := bothEnds()
		f := Must(file.Open(ctx, name))
		read := func(context.Context) error { return ErrOf(f.Read(make([]byte, 1))) }
		expectTimeout(ctx, read)
		expectTimeout(ctx, func(ctx context.Context) error {
			return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return 0, read(ctx) }))
		})
		WriteText(other, "later")
		ExpectText(f, "later")
	}, asyncspec.Real())

	asyncspec.It("lets a Timeout end one read and not another", func(ctx context.Context) {
		other := bothEnds()
		f := Must(file.Open(ctx, name))
		read := func(context.Context) error { return ErrOf(f.Read(make([]byte, 1))) }
		patient := SpawnWaiting(ctx, read)
		expectTimeout(ctx, read)
		WriteText(other, "x")
		ExpectSuccess(ctx, patient)
	}, asyncspec.Real())

	asyncspec.It("lets a Timeout end a write, which returns its count", func(ctx context.Context) {
		other := bothEnds()
		f := Must(file.OpenFile(ctx, name, os.O_WRONLY, 0))
		written := 0
		for written == 0 {
			expectTimeout(ctx, func(context.Context) (err error) {
				written, err = f.Write(make([]byte, 4<<20))
				return err
			})
		}
		Must(io.ReadFull(other, make([]byte, written)))
		WriteText(f, "next")
		ExpectText(other, "next")
	}, asyncspec.Real())

	asyncspec.It("lets a Timeout end a wait for its other end", func(ctx context.Context) {
		expectTimeout(ctx, func(ctx context.Context) error { return ErrOf(file.Open(ctx, name)) })
		expectTimeout(ctx, func(ctx context.Context) error { return ErrOf(file.ReadFile(ctx, name)) })
		expectTimeout(ctx, func(ctx context.Context) error { return file.WriteFile(ctx, name, []byte("x"), 0) })
		bothEnds()
		expectTimeout(ctx, func(ctx context.Context) error { return ErrOf(file.ReadFile(ctx, name)) })
		expectTimeout(ctx, func(ctx context.Context) error { return file.WriteFile(ctx, name, make([]byte, 4<<20), 0) })
	}, asyncspec.Real())

	DescribeTable("carries a whole message", func(readerFirst bool, message string) {
		Real(func(ctx context.Context) {
			first := func(ctx context.Context) error { return file.WriteFile(ctx, name, []byte(message), 0) }
			second := func(ctx context.Context) error {
				Expect(contents(ctx, name)).To(Equal(message))
				return nil
			}
			if readerFirst {
				first, second = second, first
			}
			waiting := SpawnWaiting(ctx, first)
			Expect(second(ctx)).To(Succeed())
			ExpectSuccess(ctx, waiting)
		})
	},
		Entry("to a reader that waits", true, "hello"),
		Entry("from a writer that waits", false, "hello"),
		Entry("that is empty", true, ""),
	)

	asyncspec.It("does not keep the loop from closing", func(ctx context.Context) {
		bothEnds()
		f := Must(file.Open(ctx, name))
		SpawnWaiting(ctx, func(context.Context) error { return ErrOf(f.Read(make([]byte, 1))) })
	}, asyncspec.Real())
})
