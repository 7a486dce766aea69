package container

import "math/bits"

// This file is a double-ended queue on a ring buffer.

const (
	firstCapacity = 8
	// keptCapacity is never given back, so that ordinary traffic does not grow and shrink the ring over and over.
	keptCapacity = 2048
)

// Deque is a double-ended queue. The zero value is empty. Front and the Pop methods need an item.
type Deque[T any] struct {
	ring []T // Its length is zero or a power of two.
	head int
	n    int
}

// Len returns the number of items.
func (d *Deque[T]) Len() int { return d.n }

// Cap returns how many items fit before the ring grows.
func (d *Deque[T]) Cap() int { return len(d.ring) }

// PushBack appends v.
func (d *Deque[T]) PushBack(v T) {
	if d.n == len(d.ring) {
		d.resize()
	}
	d.ring[(d.head+d.n)&(len(d.ring)-1)] = v
	d.n++
}

// PushFront adds v before the oldest item.
func (d *Deque[T]) PushFront(v T) {
	if d.n == len(d.ring) {
		d.resize()
	}
	d.head = (d.head - 1) & (len(d.ring) - 1)
	d.ring[d.head] = v
	d.n++
}

// Front returns the oldest item.
func (d *Deque[T]) Front() T { return d.ring[d.head] }

// PopFront removes and returns the oldest item.
func (d *Deque[T]) PopFront() (v T) {
	v, d.ring[d.head] = d.ring[d.head], v // The swap also zeroes the slot.
	d.head = (d.head + 1) & (len(d.ring) - 1)
	d.n--
	return v
}

// Rotate is PopFront and then PushBack(v), which never has to grow the ring.
func (d *Deque[T]) Rotate(v T) {
	var zero T
	mask := len(d.ring) - 1
	d.ring[d.head] = zero
	d.ring[(d.head+d.n)&mask] = v
	d.head = (d.head + 1) & mask
}

// PopBack removes and returns the newest item.
func (d *Deque[T]) PopBack() (v T) {
	d.n--
	i := (d.head + d.n) & (len(d.ring) - 1)
	v, d.ring[i] = d.ring[i], v
	return v
}

// Trim gives memory back if a large ring is mostly empty.
func (d *Deque[T]) Trim() {
	if len(d.ring) > keptCapacity && d.n < len(d.ring)/8 {
		d.resize()
	}
}

// resize moves the items to the smallest ring that leaves room for one more.
func (d *Deque[T]) resize() {
	ring := make([]T, max(firstCapacity, 1<<bits.Len(uint(d.n))))
	copied := copy(ring[:d.n], d.ring[d.head:])
	copy(ring[copied:d.n], d.ring)
	d.ring, d.head = ring, 0
}
