package queue

import (
	"slices"

	"github.com/aio/aio/internal/container"
)

// store holds a queue's items in one of the three orders.
type store[T any] struct {
	n      int
	ring   container.Deque[T]
	lifo   bool
	ranked *ranked[T] // used instead of ring if set
}

func (s *store[T]) push(v T) {
	if s.ranked != nil {
		s.ranked.push(v)
	} else {
		s.ring.PushBack(v)
	}
	s.n++
}

func (s *store[T]) pop() (v T) {
	switch {
	case s.ranked != nil:
		v = s.ranked.pop()
	case s.lifo:
		v = s.ring.PopBack()
	default:
		v = s.ring.PopFront()
	}
	s.ring.Trim()
	s.n--
	return v
}

// ranked is a binary heap. container/heap would allocate for each item. Both operations find their path before they move
// anything, so a cmp that panics leaves the heap whole.
type ranked[T any] struct {
	cmp   func(a, b T) int
	items []rankedItem[T]
	seq   uint64
}

type rankedItem[T any] struct {
	value T
	seq   uint64
}

func (r *ranked[T]) before(a, b *rankedItem[T]) bool {
	order := r.cmp(a.value, b.value)
	return order < 0 || order == 0 && a.seq < b.seq
}

func parent(i int) int { return (i - 1) / 2 }

func (r *ranked[T]) push(v T) {
	r.seq++
	item, place := rankedItem[T]{v, r.seq}, len(r.items)
	for place > 0 && r.before(&item, &r.items[parent(place)]) {
		place = parent(place)
	}
	r.items = append(r.items, item)
	for i := len(r.items) - 1; i != place; i = parent(i) {
		r.items[i] = r.items[parent(i)]
	}
	r.items[place] = item
}

func (r *ranked[T]) pop() T {
	last, place := len(r.items)-1, 0
	for child := 1; child < last; child = 2*place + 1 {
		if child+1 < last && r.before(&r.items[child+1], &r.items[child]) {
			child++
		}
		if !r.before(&r.items[child], &r.items[last]) {
			break
		}
		place = child
	}
	// The last item goes to place, everything on the way up moves one level, and the root falls out.
	carried := r.items[last]
	for ; place > 0; place = parent(place) {
		r.items[place], carried = carried, r.items[place]
	}
	r.items[0], carried = carried, r.items[0]
	r.items = slices.Delete(r.items, last, last+1)
	if cap(r.items) > 1024 && last < cap(r.items)/4 {
		r.items = slices.Clone(r.items)
	}
	return carried.value
}
