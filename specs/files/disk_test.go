package files_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
)

// outcomes returns the different results that program has over some seeds.
func outcomes(program func(context.Context) string, opts ...asynctest.Option) map[string]int {
	GinkgoHelper()
	seen := map[string]int{}
	asynctest.Explore(GinkgoT(), 300, func(ctx context.Context) error {
		seen[program(ctx)]++
		return nil
	}, opts...)
	return seen
}

func haveOnlyKeys(keys ...string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveLen(len(keys))}
	for _, key := range keys {
		matchers = append(matchers, HaveKey(key))
	}
	return And(matchers...)
}

// afterCrash gives a new host the saved file /f, calls change, crashes the host, and returns all its files as text.
func afterCrash(ctx context.Context, saved string, change func(context.Context)) (files string) {
	h := simnet.NewHost(ctx, "n1")
	before := on(ctx, h)
	put(before, "/f", saved)
	Expect(syncName(before, "/f")).To(Succeed())
	Expect(syncName(before, "/")).To(Succeed())
	change(before)
	h.Crash()
	after := on(ctx, h)
	for _, entry := range Must(file.ReadDir(after, "/")) {
		files += fmt.Sprintf("%s=%s;", entry.Name(), contents(after, entry.Name()))
	}
	return files
}

var _ = Describe("A simulated disk", func() {
	asyncspec.It("starts empty, is one host's alone, and touches no real file", func(ctx context.Context) {
		folder := GinkgoT().TempDir()
		name := filepath.Join(folder, "f")
		a, b := on(ctx, simnet.NewHost(ctx, "a")), on(ctx, simnet.NewHost(ctx, "b"))
		Expect(file.MkdirAll(a, folder, 0o777)).To(Succeed())
		put(a, name, "a's")
		Expect(name).NotTo(BeAnExistingFile())
		Expect(Must(file.ReadDir(b, "/"))).To(BeEmpty())
		Expect(Must(file.ReadDir(ctx, "/"))).To(BeEmpty())
	})

	It("takes up to 1 ms for a call and 10 ms for a Sync, and dates files by that clock", InEverySeed(func(ctx context.Context) {
		timed := func(call func()) time.Duration {
			start := async.Now(ctx)
			call()
			return async.Now(ctx).Sub(start)
		}
		upTo := func(limit time.Duration) OmegaMatcher { return And(BeNumerically(">", 0), BeNumerically("<=", limit)) }
		f := Must(file.Create(ctx, "f"))
		Expect(timed(func() { Expect(f.Sync()).To(Succeed()) })).To(upTo(10 * time.Millisecond))
		Expect(timed(func() { put(ctx, "f", "x") })).To(upTo(time.Millisecond))
		start := async.Now(ctx)
		took := timed(func() { Must(f.Write([]byte("y"))) })
		Expect(took).To(upTo(time.Millisecond))
		Expect(Must(f.Stat()).ModTime()).To(BeElementOf(start, start.Add(took)))
	}))

	It("lets a seed delay a call under MaxDelay, and says so", func() {
		report := RecordExplore(1000, func(ctx context.Context) error {
			f := Must(file.Create(on(ctx, simnet.NewHost(ctx, "n1")), "/log"))
			synced := async.Spawn(ctx, func(context.Context) error { return f.Sync() })
			LetOthersRun(ctx)
			// This counts sleeps, since the clock also moves when the seed holds this task up.
			for sleeps := 0; sleeps < 15 && !synced.IsDone(); sleeps++ {
				Pause(ctx, time.Millisecond)
			}
			if !synced.IsDone() {
				return errors.New("the Sync is slow")
			}
			return nil
		}, asynctest.MaxDelay(time.Second)).Fatal
		Expect(report).To(ContainSubstring("file.File.Sync of /log on n1 was delayed by "))
	})

	It("lets a reader see the file that WriteFile has emptied", func() {
		Expect(outcomes(func(ctx context.Context) string {
			put(ctx, "f", "old")
			writer := async.Spawn(ctx, func(ctx context.Context) error { return file.WriteFile(ctx, "f", []byte("new"), 0) })
			defer writer.Await(ctx) //nolint:errcheck // What it writes is the result.
			return contents(ctx, "f")
		})).To(haveOnlyKeys("old", "", "new"))
	})

	It("lets a result be out of date by the time that its task goes on", func() {
		Expect(outcomes(func(ctx context.Context) string {
			put(ctx, "f", "old")
			stored := "old"
			writer := async.Spawn(ctx, func(ctx context.Context) error {
				put(ctx, "f", "new")
				stored = "new"
				return nil
			})
			defer writer.Await(ctx) //nolint:errcheck // It cannot fail.
			read := contents(ctx, "f")
			return "read " + read + ", stored " + stored
		})).To(HaveKey("read old, stored new"))
	})

	asyncspec.It("takes no memory for a hole", func(ctx context.Context) {
		f := Must(file.Create(ctx, "f"))
		before := LiveHeap()
		Must(f.WriteAt([]byte("far"), 1<<50))
		Expect(f.Sync()).To(Succeed())
		Expect(LiveHeap() - before).To(BeNumerically("<", 1<<20))
		Expect(Must(f.Stat()).Size()).To(BeEquivalentTo(int64(1<<50 + 3)))
		Expect(ErrOf(file.ReadFile(ctx, "f"))).To(MatchError(syscall.EFBIG))
	})

	asyncspec.It("gives ENOSPC past 256 MiB, until a file is removed", func(ctx context.Context) {
		f := Must(file.Create(ctx, "f"))
		piece, total := make([]byte, 1<<20), 0
		var err error
		for err == nil && total < 1<<29 {
			var n int
			n, err = f.Write(piece)
			total += n
		}
		Expect(err).To(MatchError(syscall.ENOSPC))
		Expect(total).To(Equal(256<<20 - 512))
		Expect(f.Close()).To(Succeed())
		Expect(file.Remove(ctx, "f")).To(Succeed())
		put(ctx, "g", "room again")
	})

	Context("in a crash", func() {
		asyncspec.It("loses nothing without a seed", func(ctx context.Context) {
			Expect(afterCrash(ctx, "old", func(ctx context.Context) { put(ctx, "g", "new") })).To(Equal("f=old;g=new;"))
		})

		It("keeps or loses each unsynced sector by itself", func() {
			short := strings.NewReplacer(strings.Repeat("o", 512), "O", strings.Repeat("n", 512), "N")
			Expect(outcomes(func(ctx context.Context) string {
				return short.Replace(afterCrash(ctx, strings.Repeat("o", 3*512), func(ctx context.Context) {
					Must(Must(file.OpenFile(ctx, "f", os.O_WRONLY, 0)).Write([]byte(strings.Repeat("n", 2*512))))
				}))
			})).To(haveOnlyKeys("f=OOO;", "f=NOO;", "f=ONO;", "f=NNO;"))
		})

		It("may lose an append's length, or keep that and leave zeros", func() {
			Expect(outcomes(func(ctx context.Context) string {
				return afterCrash(ctx, "old", func(ctx context.Context) {
					Must(io.WriteString(Must(file.OpenFile(ctx, "f", os.O_WRONLY|os.O_APPEND, 0)), "++"))
				})
			})).To(haveOnlyKeys("f=old;", "f=old\x00\x00;", "f=old++;"))
		})

		It("may lose the name of a synced file, and never half does a rename", func() {
			Expect(outcomes(func(ctx context.Context) string {
				return afterCrash(ctx, "old", func(ctx context.Context) {
					put(ctx, "g", "new")
					Expect(syncName(ctx, "g")).To(Succeed())
					Expect(file.Rename(ctx, "g", "f")).To(Succeed())
				})
			})).To(haveOnlyKeys("f=old;", "f=old;g=new;", "f=new;"))
		})

		It("keeps what was written with O_SYNC, and a removal whose folder was synced", func() {
			Expect(outcomes(func(ctx context.Context) string {
				return afterCrash(ctx, "old", func(ctx context.Context) {
					Must(io.WriteString(Must(file.OpenFile(ctx, "g", os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o666)), "new"))
					Expect(file.Remove(ctx, "f")).To(Succeed())
					Expect(syncName(ctx, "/")).To(Succeed())
				})
			})).To(haveOnlyKeys("g=new;"))
		})

		It("fails the crashed tasks' calls, under way or shielded, as a cancellation", InEverySeed(func(ctx context.Context) {
			h := simnet.NewHost(ctx, "n1")
			f := Must(file.Create(on(ctx, h), "f"))
			var failures []error
			t := h.Spawn(func(ctx context.Context) error {
				return async.Shield(ctx, func(ctx context.Context) error {
					failures = []error{f.Sync(), ErrOf(f.Write([]byte("late"))), ErrOf(file.Create(ctx, "late"))}
					return failures[0]
				})
			})
			Expect(async.Yield(ctx)).To(Succeed())
			h.Crash()
			Expect(ErrOf(t.Await(ctx))).To(HaveOccurred())
			Expect(t.Cancelled()).To(BeTrue())
			Expect(failures).To(HaveEach(MatchError(ContainSubstring("the simulated host has crashed"))))
			Expect(ErrOf(file.Stat(on(ctx, h), "late"))).To(MatchError(fs.ErrNotExist))
		}))

		asyncspec.It("fails a ctx from before, although the disk had not been used", func(ctx context.Context) {
			h := simnet.NewHost(ctx, "n1")
			before := on(ctx, h)
			h.Crash()
			Expect(ErrOf(file.Create(before, "f"))).To(MatchError(syscall.EIO))
			put(on(ctx, h), "f", "restarted")
		})
	})

	Context("under DiskFaults", func() {
		writeAndSync := func(ctx context.Context) string {
			f := Must(file.Create(ctx, "f"))
			for range 5 {
				n, err := f.WriteAt([]byte("data"), 0)
				if err != nil {
					return fmt.Sprint(n, " ", err)
				}
				if err := f.Sync(); err != nil {
					return err.Error()
				}
			}
			return "ok"
		}

		It("fails writes, with their counts, and Syncs", func() {
			eio, enospc := syscall.EIO.Error(), syscall.ENOSPC.Error()
			Expect(outcomes(writeAndSync, asynctest.DiskFaults())).To(haveOnlyKeys("ok", "sync f: "+eio, "sync f: "+enospc,
				"0 write f: "+eio, "2 write f: "+eio, "0 write f: "+enospc, "2 write f: "+enospc))
		})

		It("fails nothing without the option", func() {
			Expect(outcomes(writeAndSync)).To(haveOnlyKeys("ok"))
		})
	})
})
