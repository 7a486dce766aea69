package files_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/file"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Package file", func() {
	onBothDisks("reads and writes with bufio, io.Copy and encoding/json", func(ctx context.Context, at func(string) string) {
		want := []string{"one", strings.Repeat("long", 20_000)}
		first, second := Must(file.Create(ctx, at("first"))), Must(file.Create(ctx, at("second")))
		w := bufio.NewWriter(first)
		Expect(json.NewEncoder(w).Encode(want)).To(Succeed())
		Expect(w.Flush()).To(Succeed())
		Must(first.Seek(0, io.SeekStart))
		Expect(io.Copy(second, first)).To(Equal(Must(first.Stat()).Size()))

		var got []string
		Expect(json.NewDecoder(bufio.NewReader(Must(file.Open(ctx, at("second"))))).Decode(&got)).To(Succeed())
		Expect(got).To(Equal(want))
	})

	onBothDisks("keeps the contracts of io's readers", func(ctx context.Context, at func(string) string) {
		put(ctx, at("f"), "some contents")
		Expect(iotest.TestReader(Must(file.Open(ctx, at("f"))), []byte("some contents"))).To(Succeed())
	})

	onBothDisks("writes in place, appends and truncates", func(ctx context.Context, at func(string) string) {
		f := Must(file.Create(ctx, at("f")))
		Expect(f.Name()).To(Equal(at("f")))
		Expect(f.WriteAt([]byte("abcd"), 2)).To(Equal(4))
		Expect(f.Truncate(4)).To(Succeed())
		Expect(f.Sync()).To(Succeed())
		Must(io.WriteString(Must(file.OpenFile(ctx, at("f"), os.O_WRONLY|os.O_APPEND, 0)), "!"))
		Expect(contents(ctx, at("f"))).To(Equal("\x00\x00ab!"))
	})

	onBothDisks("makes, lists, syncs, renames and removes folders", func(ctx context.Context, at func(string) string) {
		Expect(file.MkdirAll(ctx, at("a/b"), 0o777)).To(Succeed())
		put(ctx, at("a/z"), "z")
		Expect(syncName(ctx, at("a"))).To(Succeed())
		Expect(file.Rename(ctx, at("a"), at("c"))).To(Succeed())
		Expect(fmt.Sprint(Must(file.ReadDir(ctx, at("c"))))).To(Equal("[d b/ - z]"))
		Expect(file.Remove(ctx, at("c"))).To(MatchError(fs.ErrExist))
		Expect(file.Remove(ctx, at("c/z"))).To(Succeed())
		Expect(file.RemoveAll(ctx, at("c"))).To(Succeed())
		Expect(Must(file.ReadDir(ctx, at(".")))).To(BeEmpty())
	})

	onBothDisks("returns package os's errors as they are", func(ctx context.Context, at func(string) string) {
		Expect(os.IsNotExist(ErrOf(file.Open(ctx, at("f"))))).To(BeTrue())
		Expect(os.IsNotExist(ErrOf(file.Stat(ctx, at("f"))))).To(BeTrue())
		Expect(os.IsNotExist(file.WriteFile(ctx, at("no/f"), nil, 0o666))).To(BeTrue())
		f := Must(file.Create(ctx, at("f")))
		Expect(os.IsExist(ErrOf(file.OpenFile(ctx, at("f"), os.O_CREATE|os.O_EXCL, 0o666)))).To(BeTrue())
		Expect(ErrOf(f.Read(make([]byte, 1)))).To(BeIdenticalTo(io.EOF))
		Expect(f.Close()).To(Succeed())
		Expect(f.Close()).To(MatchError(fs.ErrClosed))
		Expect(f.Sync()).To(MatchError(&fs.PathError{Op: "sync", Path: at("f"), Err: fs.ErrClosed}))
	})

	onBothDisks("lets other tasks run during a call", func(ctx context.Context, at func(string) string) {
		other := async.Spawn(ctx, func(context.Context) error { return nil })
		put(ctx, at("f"), "x")
		Expect(other.IsDone()).To(BeTrue())
	})

	onBothDisks("loses none of the appends that tasks make at once", func(ctx context.Context, at func(string) string) {
		f := Must(file.OpenFile(ctx, at("f"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, line := range []string{"a\n", "b\n", "c\n"} {
				g.Spawn(func(context.Context) error { return ErrOf(io.WriteString(f, line)) })
			}
			return nil
		})).To(Succeed())
		Expect(strings.Fields(contents(ctx, at("f")))).To(ConsistOf("a", "b", "c"))
	})

	onBothDisks("works in a job, and in a task of another loop", func(ctx context.Context, at func(string) string) {
		f := Must(async.ToGoroutine(ctx, func(ctx context.Context) (*file.File, error) {
			f, err := file.Create(ctx, at("f"))
			if err != nil {
				return nil, err
			}
			return f, async.Run(context.Background(), func(context.Context) error { return ErrOf(io.WriteString(f, "job")) })
		}))
		Must(io.WriteString(f, ", task"))
		Expect(contents(ctx, at("f"))).To(Equal("job, task"))
	})

	Context("when cancelled", func() {
		onBothDisks("does nothing under an ended ctx or scope, but closes", func(ctx context.Context, at func(string) string) {
			put(ctx, at("f"), "kept")
			f := Must(file.OpenFile(ctx, at("f"), os.O_RDWR, 0))
			ended, cancel := context.WithCancel(ctx)
			cancel()
			Expect([]error{
				ErrOf(file.Open(ended, at("f"))), ErrOf(file.Create(ended, at("f"))), ErrOf(file.ReadFile(ended, at("f"))),
				file.WriteFile(ended, at("f"), nil, 0o666), file.MkdirAll(ended, at("d"), 0o777),
				file.Rename(ended, at("f"), at("g")), file.Remove(ended, at("f")), file.RemoveAll(ended, at("f")),
			}).To(HaveEach(MatchError(context.Canceled)))
			Expect(ErrOf(async.ToGoroutine(ctx, func(context.Context) (int, error) {
				return 0, async.Scope(ended, func(context.Context) error { return f.Truncate(0) })
			}))).To(MatchError(context.Canceled))
			Expect(async.Scope(ended, func(context.Context) error {
				p := []byte("lost")
				Expect([]error{
					ErrOf(f.Write(p)), ErrOf(f.WriteAt(p, 0)), ErrOf(f.Read(p)), ErrOf(f.ReadAt(p, 0)), f.Truncate(0), f.Sync(),
				}).To(HaveEach(MatchError(context.Canceled)))
				return f.Close()
			})).To(Succeed())
			Expect(f.Sync()).To(MatchError(fs.ErrClosed))
			Expect(contents(ctx, at("f"))).To(Equal("kept"))
			Expect(Must(file.ReadDir(ctx, at(".")))).To(HaveLen(1))
		})

		onBothDisks("says what happened, at whichever step that comes", func(ctx context.Context, at func(string) string) {
			for steps := range 20 {
				name, opened, written := at(fmt.Sprint(steps)), false, 0
				writer := async.Spawn(ctx, func(ctx context.Context) error {
					f, err := file.Create(ctx, name)
					if err != nil {
						return err
					}
					defer f.Close()
					opened = true
					for err == nil {
						var n int
						n, err = f.Write(make([]byte, 1000))
						written += n
					}
					return err
				})
				for range steps / 2 {
					Must(file.Stat(ctx, at(".")))
				}
				for range steps % 2 {
					Expect(async.Yield(ctx)).To(Succeed())
				}
				writer.Cancel()
				Expect(ErrOf(writer.Await(ctx))).To(MatchError(context.Canceled))
				if opened {
					Expect(contents(ctx, name)).To(HaveLen(written))
				} else {
					Expect(ErrOf(file.Stat(ctx, name))).To(MatchError(fs.ErrNotExist))
				}
			}
		})
	})

	Context("when the loop closes", func() {
		It("closes the loop's files, also one that is being opened, and opens no more", func() {
			name := filepath.Join(GinkgoT().TempDir(), "f")
			var f *file.File
			var late context.Context
			before := Descriptors()
			Real(func(ctx context.Context) {
				f, late = Must(file.Create(ctx, name)), context.WithoutCancel(ctx)
				async.Spawn(late, func(ctx context.Context) error { return ErrOf(file.Open(ctx, name)) })
				Expect(async.Yield(ctx)).To(Succeed())
			})
			Expect(Descriptors()).To(Equal(before))
			Expect(ErrOf(f.Write([]byte("x")))).To(MatchError(fs.ErrClosed))
			Expect(ErrOf(file.Create(late, name))).To(Explain("file.Create", async.ErrClosed))
		})

		It("lets clean-up write under a Shield", func() {
			name := filepath.Join(GinkgoT().TempDir(), "f")
			Real(func(ctx context.Context) {
				async.Spawn(context.WithoutCancel(ctx), func(ctx context.Context) error {
					_ = ErrOf(async.NewFuture[int](ctx).Await(ctx))
					return async.Shield(ctx, func(ctx context.Context) error {
						return file.WriteFile(ctx, name, []byte("saved"), 0o666)
					})
				})
			})
			Expect(os.ReadFile(name)).To(BeEquivalentTo("saved"))
		})
	})

	Context("when misused", func() {
		asyncspec.It("refuses a ctx that names no loop, so that a simulation cannot reach a real file by mistake", func(context.Context) {
			Expect(ErrOf(file.Stat(context.Background(), "."))).To(Explain("file.Stat", async.ErrNoLoop))
			var missing context.Context
			Expect(ErrOf(file.Open(missing, "."))).To(Explain("file.Open"))
		})

		It("refuses a nil File", func() {
			var f *file.File
			Expect(f.Sync()).To(Explain("file.File.Sync", fs.ErrInvalid))
			Expect(f.Close()).To(MatchError(fs.ErrInvalid))
		})

		onBothDisks("refuses all but Close in a plain callback", func(ctx context.Context, at func(string) string) {
			f := Must(file.Create(ctx, at("f")))
			results := async.NewFuture[[]error](ctx)
			async.RunningLoop(ctx).CallSoon(func() { _ = results.SetResult([]error{f.Sync(), f.Close()}) })
			Expect(Must(results.Await(ctx))).To(HaveExactElements(Explain("file.File.Sync", async.ErrNotInTask), Succeed()))
			Expect(f.Sync()).To(MatchError(fs.ErrClosed))
		})
	})
})
