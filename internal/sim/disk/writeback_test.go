package disk

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
)

func TestAFailedSyncReachesEachOpenFileOnce(t *testing.T) {
	w := &fakeWorld{}
	m := newDevice("n1", deviceSize, w).Mount()
	first, second := create(t, m, "/f", "old"), create(t, m, "/f", "old")
	write(t, second, "new", 0)
	w.answer = only("n1 failed a Sync of /f with EIO").answer
	wantError(t, first.Sync(), syscall.EIO)
	w.answer = nil
	syncName(t, m, "/f") // A file that is opened afterwards is not told.
	wantError(t, second.Sync(), syscall.EIO)
	check(t, second.Sync())
	check(t, first.Sync())
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Each case leaves a megabyte unsynced in every round. A crash can still lose the last rounds.
func TestUnsyncedChangesTakeBoundedMemory(t *testing.T) {
	const rounds = 200
	megabyte := string(make([]byte, 1<<20))
	for name, round := range map[string]func(t *testing.T, m *mount, i int){
		"replaced": func(t *testing.T, m *mount, _ int) {
			f, err := m.OpenFile("/new", os.O_WRONLY|os.O_CREATE, 0o666)
			check(t, err)
			write(t, f, megabyte, 0)
			check(t, f.Sync())
			check(t, m.Rename("/new", "/f"))
			check(t, f.Close())
		},
		"truncated": func(t *testing.T, m *mount, i int) {
			check(t, create(t, m, fmt.Sprint("/", i), megabyte).Truncate(0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := &fakeWorld{}
			d := newDevice("n1", deviceSize, w)
			before := liveHeap()
			for i := range rounds {
				round(t, d.Mount(), i)
			}
			if grown := (liveHeap() - before) >> 20; grown > 100 {
				t.Errorf("the disk takes %d MiB", grown)
			}
			asked := 0
			w.answer = func(question) int {
				asked++
				return 0
			}
			d.Crash(1)
			if asked < 50 {
				t.Errorf("a crash could lose only %d changes", asked)
			}
		})
	}
}
