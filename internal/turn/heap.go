package turn

import (
	"slices"
	"time"
)

// This file orders timers by deadline, and equal deadlines by creation.

const (
	// arity is 4 because that halves the levels of a binary heap, and siblings lie side by side in memory.
	arity = 4
	// keptCapacity is never given back, so that ordinary traffic does not grow and shrink the heap over and over.
	keptCapacity = 1024
)

// heapEntry is a timer's place in a Heap.
type heapEntry[T any] struct {
	Value T
	index int // position in the heap plus one, or zero
}

// Queued reports whether e is in a heap.
func (e *heapEntry[T]) Queued() bool { return e.index != 0 }

// heapSlot keeps the key beside the pointer, so that comparing touches no entry.
type heapSlot[T any] struct {
	at    time.Duration
	seq   uint64
	entry *heapEntry[T]
}

func (s *heapSlot[T]) before(o *heapSlot[T]) bool {
	return s.at < o.at || s.at == o.at && s.seq < o.seq
}

// timerHeap is an indexed min-heap. The zero value is empty.
type timerHeap[T any] struct {
	slots []heapSlot[T]
	seq   uint64
}

// Len returns the number of entries.
func (h *timerHeap[T]) Len() int { return len(h.slots) }

// Cap returns how many entries fit before the heap grows.
func (h *timerHeap[T]) Cap() int { return cap(h.slots) }

// Min returns the earliest entry and its deadline. The heap must not be empty.
func (h *timerHeap[T]) Min() (*heapEntry[T], time.Duration) { return h.slots[0].entry, h.slots[0].at }

// Push adds e, which must not be in a heap.
func (h *timerHeap[T]) Push(e *heapEntry[T], at time.Duration) {
	h.seq++
	if len(h.slots) == cap(h.slots) {
		h.slots = slices.Grow(h.slots, len(h.slots)) // By itself, append would add only a quarter to a large heap.
	}
	h.slots = append(h.slots, heapSlot[T]{})
	h.siftUp(len(h.slots)-1, heapSlot[T]{at, h.seq, e})
}

// Remove takes out e, which must be in h.
func (h *timerHeap[T]) Remove(e *heapEntry[T]) {
	hole, last := e.index-1, len(h.slots)-1
	moved := h.slots[last]
	e.index, h.slots[last].entry = 0, nil
	h.slots = h.slots[:last]
	if hole != last {
		h.siftUp(h.siftDown(hole, &moved), moved)
	}
	if cap(h.slots) > keptCapacity && last < cap(h.slots)/4 {
		h.slots = slices.Clone(h.slots)
		if last == 0 {
			h.slots = nil // An empty clone would still point into the old array.
		}
	}
}

// siftUp moves the hole up to where s belongs, and puts s there.
func (h *timerHeap[T]) siftUp(hole int, s heapSlot[T]) {
	for hole > 0 {
		parent := (hole - 1) / arity
		if !s.before(&h.slots[parent]) {
			break
		}
		h.put(hole, h.slots[parent])
		hole = parent
	}
	h.put(hole, s)
}

// siftDown moves the hole down past every slot that comes before s.
func (h *timerHeap[T]) siftDown(hole int, s *heapSlot[T]) int {
	for {
		first := hole*arity + 1
		if first >= len(h.slots) {
			return hole
		}
		least := first
		for i := first + 1; i < min(first+arity, len(h.slots)); i++ {
			if h.slots[i].before(&h.slots[least]) {
				least = i
			}
		}
		if !h.slots[least].before(s) {
			return hole
		}
		h.put(hole, h.slots[least])
		hole = least
	}
}

func (h *timerHeap[T]) put(i int, s heapSlot[T]) {
	h.slots[i] = s
	s.entry.index = i + 1
}
