package goid

import (
	"maps"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// shardBits sets the number of shards of a Map, which keeps goroutines on different cores from sharing a lock.
const shardBits = 6

// Map holds a value for each of some goroutines. The zero value is empty, and any goroutine may use it, but only with its own ID.
// A goroutine removes its value before it ends, because its ID may be reused.
type Map[T any] struct{ shards [1 << shardBits]shard[T] }

type shard[T any] struct {
	// One entry lies outside the map, and takes no lock. Most shards hold no more, and a Go map would add a tenth to a job's round trip.
	firstID atomic.Uintptr // zero if that entry is free
	first   *T             // It belongs to the goroutine that firstID names.

	hasMore atomic.Bool // values is not empty. It changes under mu.
	mu      sync.Mutex
	values  map[ID]*T
	peak    int // the most values that the map has held
	_       cpu.CacheLinePad
}

func (m *Map[T]) shardOf(id ID) *shard[T] {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &m.shards[uint64(id)*goldenRatio>>(64-shardBits)]
}

// Load returns the value of the calling goroutine, or nil.
func (m *Map[T]) Load(self ID) *T {
	s := m.shardOf(self)
	switch {
	case ID(s.firstID.Load()) == self:
		return s.first
	case !s.hasMore.Load():
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values[self]
}

// Swap sets the value of the calling goroutine, and returns the one that it had. A nil value removes the goroutine.
func (m *Map[T]) Swap(self ID, value *T) (old *T) {
	s := m.shardOf(self)
	switch {
	case ID(s.firstID.Load()) == self:
		old, s.first = s.first, value
		if value == nil {
			s.firstID.Store(0)
		}
		return old
	case !s.hasMore.Load() && s.takeFirst(self, value):
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old = s.values[self]
	switch {
	case value == nil:
		s.remove(self)
	case old != nil || !s.takeFirst(self, value):
		s.put(self, value)
	}
	if more := len(s.values) > 0; more != s.hasMore.Load() {
		s.hasMore.Store(more)
	}
	return old
}

// takeFirst makes value the first entry, and reports true, unless that is taken or value is nil.
func (s *shard[T]) takeFirst(self ID, value *T) bool {
	if value == nil || !s.firstID.CompareAndSwap(0, uintptr(self)) {
		return false
	}
	s.first = value
	return true
}

func (s *shard[T]) put(id ID, value *T) {
	if s.values == nil {
		s.values = map[ID]*T{}
	}
	s.values[id] = value
	s.peak = max(s.peak, len(s.values))
}

// remove copies a map that has lost many of its values, because a Go map never gives memory back. A large map waits until it is
// nearly empty, so that the end of a burst makes little garbage. A small one waits less, so that the burst leaves little behind.
func (s *shard[T]) remove(id ID) {
	delete(s.values, id)
	if n := len(s.values); s.peak > 16 && n < s.peak/2 && n < max(s.peak/8, 64) {
		smaller := make(map[ID]*T, n)
		maps.Copy(smaller, s.values)
		s.values, s.peak = smaller, n
	}
}
