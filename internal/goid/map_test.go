package goid

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
)

// With several goroutines for each shard, entries move between a shard's first place and its map.
func TestMapKeepsEachGoroutinesValue(t *testing.T) {
	var (
		m  Map[int]
		wg sync.WaitGroup
	)
	for seed := range uint64(3 << shardBits) {
		wg.Go(func() {
			self, random := Get(), rand.New(rand.NewPCG(seed, 0))
			defer m.Swap(self, nil)
			var want *int
			for range 200 {
				next := []*int{nil, new(int)}[random.IntN(2)]
				if loaded, old := m.Load(self), m.Swap(self, next); loaded != want || old != want {
					t.Errorf("seed %d: Load returned %p and Swap %p, want %p", seed, loaded, old, want)
					return
				}
				want = next
				runtime.Gosched()
			}
		})
	}
	wg.Wait()
	for i := range m.shards {
		if s := &m.shards[i]; s.firstID.Load() != 0 || s.first != nil || s.hasMore.Load() || len(s.values) > 0 {
			t.Errorf("shard %d is not empty, although every goroutine has removed its value", i)
		}
	}
}
