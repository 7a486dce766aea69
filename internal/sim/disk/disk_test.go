package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// fakeWorld takes the departures that answer gives it, and keeps their descriptions.
type fakeWorld struct {
	answer func(question) int
	taken  []string
}

func (*fakeWorld) Now() time.Time { return time.Time{} }

func (w *fakeWorld) Choose(c question) int {
	if w.answer == nil {
		return 0
	}
	answer := w.answer(c)
	if answer != 0 {
		w.taken = append(w.taken, c.Describe(answer))
	}
	return answer
}

// only takes the departures that have these descriptions.
func only(descriptions ...string) *fakeWorld {
	return &fakeWorld{answer: func(c question) int {
		for answer := 1; answer < c.Options; answer++ {
			if slices.Contains(descriptions, c.Describe(answer)) {
				return answer
			}
		}
		return 0
	}}
}

// losing takes one in three of the losses, and no fault.
func losing(r *rand.Rand) *fakeWorld {
	return &fakeWorld{answer: func(c question) int {
		if c.Kind != loss || r.IntN(3) > 0 {
			return 0
		}
		return 1 + r.IntN(c.Options-1)
	}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func syncName(t testing.TB, m *mount, name string) {
	t.Helper()
	f, err := m.OpenFile(name, os.O_RDONLY, 0)
	check(t, err)
	check(t, f.Sync())
	check(t, f.Close())
}

// create makes a file whose name and contents are saved.
func create(t testing.TB, m *mount, name, data string) *file {
	t.Helper()
	f, err := m.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
	check(t, err)
	write(t, f, data, 0)
	check(t, f.Sync())
	syncName(t, m, path.Dir(name))
	return f
}

func write(t testing.TB, f *file, data string, offset int64) {
	t.Helper()
	_, err := f.WriteAt([]byte(data), offset)
	check(t, err)
}

func wantContents(t *testing.T, d *device, want string) {
	t.Helper()
	got, err := d.Mount().ReadFile("/f")
	check(t, err)
	if string(got) != want {
		t.Fatalf("/f holds %q, want %q", got, want)
	}
}

func TestWhatACrashLoses(t *testing.T) {
	repeat := strings.Repeat
	for loss, want := range map[string]string{
		"nothing": repeat("o", 500) + repeat("n", 1100),
		"n1 lost the unsynced bytes 500 to 511 of /f":                               repeat("o", 512) + repeat("n", 1088),
		"n1 lost the unsynced bytes 512 to 1023 of /f":                              repeat("o", 500) + repeat("n", 12) + repeat("o", 88) + repeat("\x00", 424) + repeat("n", 576),
		"n1 lost the unsynced change in the length of /f from 1100 to 1600 bytes":   repeat("o", 500) + repeat("n", 600),
		"n1 lost the 2 unsynced changes in the length of /f from 600 to 1600 bytes": repeat("o", 500) + repeat("n", 100),
	} {
		t.Run(loss, func(t *testing.T) {
			d := newDevice("n1", deviceSize, only(loss))
			f := create(t, d.Mount(), "/f", repeat("o", 600))
			write(t, f, repeat("n", 600), 500)
			write(t, f, repeat("n", 500), 1100)
			d.Crash(1)
			wantContents(t, d, want)

			// What was cut off must not come back when the file grows.
			f, err := d.Mount().OpenFile("/f", os.O_RDWR, 0)
			check(t, err)
			check(t, f.Truncate(2000))
			wantContents(t, d, want+repeat("\x00", 2000-len(want)))
		})
	}
}

func TestALostTruncationBringsTheBytesBack(t *testing.T) {
	d := newDevice("n1", deviceSize, only("n1 lost the unsynced change in the length of /f from 5 to 2 bytes"))
	check(t, create(t, d.Mount(), "/f", "hello").Truncate(2))
	d.Crash(1)
	wantContents(t, d, "hello")
}

func TestNoSyncSavesWhatOneFailedTo(t *testing.T) {
	for _, rewrite := range []bool{false, true} {
		w := only("n1 failed a Sync of /f with EIO", "n1 lost the unsynced bytes 0 to 2 of /f")
		answer := w.answer
		w.answer = nil
		d := newDevice("n1", deviceSize, w)
		f := create(t, d.Mount(), "/f", "old")
		write(t, f, "new", 0)
		w.answer = answer
		wantError(t, f.Sync(), syscall.EIO)
		w.answer = nil
		wantContents(t, d, "new")
		want := "old"
		if rewrite {
			write(t, f, "N", 0)
			want = "New"
		}
		check(t, f.Sync())
		w.answer = answer
		d.Crash(1)
		wantContents(t, d, want)
	}
}

func TestAFailedWriteReturnsItsCount(t *testing.T) {
	d := newDevice("n1", deviceSize, only("n1 failed a write to /f with ENOSPC, after 3 of 6 bytes"))
	n, err := create(t, d.Mount(), "/f", "").Write([]byte("abcdef"))
	wantError(t, err, syscall.ENOSPC)
	wantContents(t, d, "abcdef"[:n])
	wantContents(t, d, "abc")
}

func TestACrashEndsTheMountAndItsFiles(t *testing.T) {
	d := newDevice("n1", deviceSize, &fakeWorld{})
	m := d.Mount()
	f := create(t, m, "/f", "kept")
	d.Crash(1)
	_, err := f.Write([]byte("late"))
	for _, err := range []error{err, f.Sync(), f.Truncate(0), m.Remove("/f"), m.Rename("/f", "/g"), m.RemoveAll("/f")} {
		wantError(t, err, context.Canceled)
	}
	wantContents(t, d, "kept")
}

// list returns the name of each file under folder, by its contents.
func list(t *testing.T, m *mount, folder string, files map[string]string) (folders []string) {
	entries, err := m.ReadDir(folder)
	check(t, err)
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if entry.IsDir() {
			folders = append(folders, list(t, m, name, files)...)
			continue
		}
		data, err := m.ReadFile(name)
		check(t, err)
		if other, found := files[string(data)]; found {
			t.Fatalf("one file is both %s and %s", other, name)
		}
		files[string(data)] = name
	}
	return append(folders, folder)
}

// Files and folders are moved about at random, and some folders synced. A saved file that was never removed or replaced
// must be there after a crash, under one name; and that is its last name if every folder was synced.
func TestNoCrashDropsOrDoublesAFile(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := losing(r)
		d := newDevice("n1", deviceSize, w)
		m := d.Mount()
		for i := range 3 {
			check(t, create(t, m, fmt.Sprint("/", i), fmt.Sprint(i)).Close())
		}
		var before map[string]string
		var folders []string
		for range 25 {
			before = map[string]string{}
			folders = list(t, m, "/", before)
			folder := folders[r.IntN(len(folders))]
			free := path.Join(folders[r.IntN(len(folders))], fmt.Sprint(r.IntN(4)))
			if _, err := m.Stat(free); !errors.Is(err, fs.ErrNotExist) {
				continue
			}
			// Some of these fail, such as moving a folder into itself.
			switch r.IntN(8) {
			case 0, 1:
				_ = m.MkdirAll(free, 0o777)
			case 2, 3, 4:
				_ = m.Rename(before[fmt.Sprint(r.IntN(3))], free)
			case 5:
				_ = m.Rename(folder, free)
			case 6:
				_ = m.Remove(folder)
			case 7:
				syncName(t, m, folder)
			}
		}
		clear(before)
		folders = list(t, m, "/", before)
		synced := seed%4 == 0
		if synced {
			for _, i := range r.Perm(len(folders)) {
				syncName(t, m, folders[i])
			}
		}
		d.Crash(1)
		after := map[string]string{}
		foldersAfter := list(t, d.Mount(), "/", after)
		if len(after) != 3 || synced && fmt.Sprint(before, folders) != fmt.Sprint(after, foldersAfter) {
			t.Fatalf("seed %d: %v in %v became %v in %v after %q", seed, before, folders, after, foldersAfter, w.taken)
		}
	}
}

func TestSpace(t *testing.T) {
	const room = 9 * sectorSize
	d := newDevice("n1", room+sectorSize, &fakeWorld{})
	m := d.Mount()
	fill := func(f *file, want int) {
		t.Helper()
		n, err := f.Write(make([]byte, 2*room))
		wantError(t, err, syscall.ENOSPC)
		if n != want {
			t.Fatalf("wrote %d bytes, want %d", n, want)
		}
	}
	f := create(t, m, "/f", "")
	fill(f, room)
	write(t, f, "overwriting takes no space", 0)
	wantError(t, m.MkdirAll("/d", 0o777), syscall.ENOSPC)
	check(t, m.Remove("/f"))
	wantError(t, m.MkdirAll("/d", 0o777), syscall.ENOSPC) // the file is still open
	check(t, f.Close())

	f = create(t, m, "/g", "")
	fill(f, room)
	check(t, f.Truncate(room-2*sectorSize))
	d.Crash(1)
	fill(create(t, d.Mount(), "/h", ""), sectorSize)
}

func TestAHoleTakesNothing(t *testing.T) {
	const far = 1 << 62
	d := newDevice("n1", 4*sectorSize, &fakeWorld{})
	f := create(t, d.Mount(), "/f", "start")
	write(t, f, "end", far)
	_, err := f.WriteAt([]byte("past"), math.MaxInt64-3)
	wantError(t, err, syscall.EINVAL)
	d.Crash(1)
	f, err = d.Mount().OpenFile("/f", os.O_RDWR, 0)
	check(t, err)
	got := []byte("?????")
	_, err = f.ReadAt(got, far-2)
	check(t, err)
	if !bytes.Equal(got, []byte("\x00\x00end")) {
		t.Fatalf("read %q", got)
	}
	_, err = d.Mount().ReadFile("/f")
	wantError(t, err, syscall.EFBIG)
	check(t, f.Truncate(5))
	check(t, f.Sync())
	wantContents(t, d, "start")
}

func appendAndSync(t testing.TB, count int) {
	f := create(t, newDevice("n1", deviceSize, &fakeWorld{}).Mount(), "/log", "")
	record := make([]byte, 100)
	for range count {
		_, err := f.Write(record)
		check(t, err)
		check(t, f.Sync())
	}
}

// A Sync that copied the file, or its index, would show here as well as in the benchmark.
func TestSyncedAppendsAllocateLinearly(t *testing.T) {
	allocated := func(count int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		appendAndSync(t, count)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(2000), allocated(20_000); many > 12*few {
		t.Fatalf("ten times the appends allocate %d bytes against %d", many, few)
	}
}

func BenchmarkSyncedAppends(b *testing.B) {
	for _, count := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				appendAndSync(b, count)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/append")
		})
	}
}
