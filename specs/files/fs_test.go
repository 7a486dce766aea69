package files_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("FS", func() {
	DescribeTable("passes fstest.TestFS, in a task and on a goroutine", func(run func(func(context.Context), ...async.Option)) {
		folder := GinkgoT().TempDir()
		run(func(ctx context.Context) {
			names := []string{"top", "a/one", "a/two", "a/b/deep"}
			Expect(file.MkdirAll(ctx, filepath.Join(folder, "a/b/empty"), 0o777)).To(Succeed())
			for _, name := range names {
				put(ctx, filepath.Join(folder, name), "contents of "+name)
			}
			files := file.FS(ctx, folder)
			Expect(fstest.TestFS(files, names...)).To(Succeed())
			Expect(MustReceive(OnGoroutine(func() error { return fstest.TestFS(files, names...) }))).To(Succeed())
		})
	}, Entry("on a real disk", Real), Entry("on a simulated disk", Sim))

	onBothDisks("names the file as its caller did, and refuses a name that leaves the folder", func(ctx context.Context, at func(string) string) {
		files := file.FS(ctx, at("."))
		Expect(ErrOf(files.Open("missing"))).To(And(MatchError(fs.ErrNotExist), HaveField("Path", "missing")))
		Expect(ErrOf(fs.ReadFile(files, "../up"))).To(And(MatchError(fs.ErrInvalid), HaveField("Path", "../up")))
	})

	onBothDisks("outlasts its ctx, and obeys the caller's scope", func(ctx context.Context, at func(string) string) {
		put(ctx, at("f"), "kept")
		files := file.FS(Ended(ctx), at("."))
		Expect(fs.ReadFile(files, "f")).To(BeEquivalentTo("kept"))
		entry := Must(fs.ReadDir(files, "."))[0]
		_ = async.Scope(Ended(ctx), func(context.Context) error {
			Expect([]error{ErrOf(files.Open("f")), ErrOf(entry.Info())}).To(HaveEach(MatchError(context.Canceled)))
			return nil
		})
	})

	asyncspec.It("is on the disk of its ctx's host", func(ctx context.Context) {
		onHost := on(ctx, simnet.NewHost(ctx, "n1"))
		put(onHost, "/f", "n1's")
		Expect(fs.ReadFile(file.FS(onHost, "/"), "f")).To(BeEquivalentTo("n1's"))
		Expect(ErrOf(fs.Stat(file.FS(ctx, "/"), "f"))).To(MatchError(fs.ErrNotExist))
	})

	asyncspec.It("names the mistake of a ctx without a loop, and of an empty folder name", func(ctx context.Context) {
		Expect(ErrOf(file.FS(context.Background(), ".").Open("f"))).To(Explain("file.FS", async.ErrNoLoop))
		Expect(ErrOf(file.FS(ctx, "").Open("f"))).To(Explain("file.FS"))
	})
})

var _ = Describe("A temporary file or folder", func() {
	onBothDisks("has a new name that follows the pattern", func(ctx context.Context, at func(string) string) {
		folder := Must(file.MkdirTemp(ctx, at("."), "work"))
		Expect(filepath.Base(folder)).To(MatchRegexp(`^work\d+$`))
		first, second := Must(file.CreateTemp(ctx, folder, "a-*.txt")), Must(file.CreateTemp(ctx, folder, "a-*.txt"))
		Expect(filepath.Base(first.Name())).To(MatchRegexp(`^a-\d+\.txt$`))
		WriteText(first, "first")
		Expect(contents(ctx, first.Name())).To(Equal("first"))
		Expect(contents(ctx, second.Name())).To(BeEmpty())
		Expect(Must(file.ReadDir(ctx, folder))).To(HaveLen(2))
	})

	onBothDisks("fails as in package os", func(ctx context.Context, at func(string) string) {
		Expect(ErrOf(file.CreateTemp(ctx, at("."), "a/b"))).To(MatchError(ErrOf(os.CreateTemp("", "a/b")).Error()))
		Expect(ErrOf(file.MkdirTemp(ctx, at("."), "a/b"))).To(MatchError(ErrOf(os.MkdirTemp("", "a/b")).Error()))
		Expect(ErrOf(file.CreateTemp(ctx, at("missing"), ""))).To(MatchError(fs.ErrNotExist))
		Expect(ErrOf(file.MkdirTemp(ctx, at("missing"), ""))).To(MatchError(fs.ErrNotExist))
	})

	It("has the same name in each simulated run, under a /tmp that no crash loses", func() {
		Expect(outcomes(func(ctx context.Context) string {
			h := simnet.NewHost(ctx, "n1")
			before := on(ctx, h)
			name := Must(file.CreateTemp(before, "", "f")).Name()
			Expect(syncName(before, "/tmp")).To(Succeed())
			h.Crash()
			Expect(Must(file.Stat(on(ctx, h), name)).Mode()).To(Equal(fs.FileMode(0o600)))
			return name
		})).To(And(HaveLen(1), HaveKey(HavePrefix("/tmp/f"))))
	})

	It("exists exactly if its call says so, whenever that is cancelled", func() {
		asynctest.Explore(GinkgoT(), 200, func(ctx context.Context) error {
			made := 0
			err := timeout.Do(ctx, time.Duration(async.Rand(ctx).IntN(5000))*time.Microsecond, func(ctx context.Context) error {
				for ; ; made++ {
					err := ErrOf(fs.ReadDir(file.FS(ctx, "/"), "."))
					if err == nil && made%2 == 0 {
						err = ErrOf(file.CreateTemp(ctx, "/", ""))
					} else if err == nil {
						err = ErrOf(file.MkdirTemp(ctx, "/", ""))
					}
					if err != nil {
						return err
					}
				}
			})
			Expect(err).To(MatchError(context.DeadlineExceeded))
			Expect(Must(file.ReadDir(ctx, "/"))).To(HaveLen(made))
			return nil
		}, asynctest.MaxDelay(10*time.Millisecond))
	})
})

var _ = Describe("A File", func() {
	asyncspec.It("is closed by the collector once nothing refers to it", func(ctx context.Context) {
		name := filepath.Join(GinkgoT().TempDir(), "f")
		kept := Must(file.Create(ctx, name))
		before := Descriptors()
		for range 100 {
			Must(file.Open(ctx, name))
		}
		asyncspec.Eventually(ctx, func() bool {
			runtime.GC()
			return Descriptors() <= before
		}).Should(BeTrue())
		WriteText(kept, "still open")
	}, asyncspec.Real())

	onBothDisks("fills each buffer up to the end, also between tasks that share it", func(ctx context.Context, at func(string) string) {
		var want []string
		for i := range 30 {
			want = append(want, fmt.Sprintf("%04d", i))
		}
		want = append(want, "end")
		put(ctx, at("f"), strings.Join(want, ""))
		f := Must(file.Open(ctx, at("f")))
		var got []string
		reader := func(ctx context.Context) error {
			for record := make([]byte, 4); ; Turns(ctx, 1) {
				n, err := f.Read(record)
				if err != nil {
					Expect(err).To(BeIdenticalTo(io.EOF))
					return nil
				}
				got = append(got, string(record[:n]))
			}
		}
		ExpectSuccess(ctx, async.Spawn(ctx, reader), async.Spawn(ctx, reader))
		Expect(got).To(ConsistOf(want))
		Expect(ErrOf(f.ReadAt(make([]byte, 1), -1))).To(MatchError(ContainSubstring("negative offset")))
	})

	asyncspec.It("is copied to another from its position, in several pieces", func(ctx context.Context) {
		folder := GinkgoT().TempDir()
		data := bytes.Repeat([]byte("0123456789"), 1<<20)
		put(ctx, filepath.Join(folder, "from"), string(data))
		from, to := Must(file.Open(ctx, filepath.Join(folder, "from"))), Must(file.Create(ctx, filepath.Join(folder, "to")))
		ExpectText(from, "012")
		Expect(async.Scope(Ended(ctx), func(context.Context) error { return ErrOf(io.Copy(to, from)) })).To(MatchError(context.Canceled))
		Expect(io.Copy(to, from)).To(BeEquivalentTo(len(data) - 3))
		Expect(contents(ctx, to.Name()) == string(data[3:])).To(BeTrue()) //nolint:ginkgolinter // A failure would print it all.
	}, asyncspec.Real())
})
