package goid

import (
	"maps"
	"sync"

	"golang.org/x/sys/cpu"
)

// shardBits sets the number of shards of a Map, which keeps goroutines on different cores from sharing a lock.
const shardBits = 6

// Map holds a value for each of some goroutines. The zero value is empty, and any goroutine may use it. A goroutine
// removes its value before it ends, because its ID may be reused.
type Map[T any] struct{ shards [1 << shardBits]shard[T] }

type shard[T any] struct {
	mu sync.Mutex
	// One entry lies outside the map. Most shards hold no more, and a Go map would add a tenth to a job's round trip.
	firstID ID
	first   *T
	values  map[ID]*T
	peak    int // the most values that the map has held
	_       cpu.CacheLinePad
}

func (m *Map[T]) shardOf(id ID) *shard[T] {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &m.shards[uint64(id)*goldenRatio>>(64-shardBits)]
}

// Load returns the value of a goroutine, or nil.
func (m *Map[T]) Load(id ID) *T {
	s := m.shardOf(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first != nil && s.firstID == id {
		return s.first
	}
	return s.values[id]
}

// Swap sets the value of a goroutine, and returns the one that it had. A nil value removes the goroutine.
func (m *Map[T]) Swap(id ID, value *T) (old *T) {
	s := m.shardOf(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first != nil && s.firstID == id || s.first == nil && s.values[id] == nil {
		old = s.first
		s.firstID, s.first = id, value
		return old
	}
	old = s.values[id]
	if value == nil {
		s.remove(id)
		return old
	}
	if s.values == nil {
		s.values = map[ID]*T{}
	}
	s.values[id] = value
	s.peak = max(s.peak, len(s.values))
	return old
}

// remove copies a map that has lost half of its values, because a Go map never gives memory back.
func (s *shard[T]) remove(id ID) {
	delete(s.values, id)
	if s.peak > 16 && len(s.values) < s.peak/2 {
		s.values = maps.Collect(maps.All(s.values))
		s.peak = len(s.values)
	}
}
