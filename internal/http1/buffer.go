package http1

import (
	"math/bits"
	"sync"
)

// Buffer is a queue of bytes. It holds memory only while it holds bytes, so an idle connection has none. The zero value
// is empty.
type Buffer struct{ block *block }

type block struct {
	data  []byte
	start int // The bytes before this have been consumed.
}

const (
	smallestBlock = 4 << 10
	pooledSizes   = 6
	largestPooled = smallestBlock << (pooledSizes - 1)
)

var pools [pooledSizes]sync.Pool

// sizeClass returns how often smallestBlock must be doubled to hold n bytes.
func sizeClass(n int) int { return bits.Len(uint(max(n, 1)-1) / smallestBlock) }

func newBlock(size int) *block {
	class := sizeClass(size)
	if class < pooledSizes {
		if b, ok := pools[class].Get().(*block); ok {
			return b
		}
	}
	return &block{data: make([]byte, 0, smallestBlock<<class)}
}

// Len returns how many bytes b holds.
func (b *Buffer) Len() int {
	if b.block == nil {
		return 0
	}
	return len(b.block.data) - b.block.start
}

// Bytes returns what b holds. The slice is valid until b is changed.
func (b *Buffer) Bytes() []byte {
	if b.block == nil {
		return nil
	}
	return b.block.data[b.block.start:]
}

// Consume removes the first n bytes.
func (b *Buffer) Consume(n int) {
	if n == b.Len() {
		b.Reset()
		return
	}
	b.block.start += n
	// One byte behind a huge head must not keep the head's memory.
	if size := cap(b.block.data); size > largestPooled && b.Len() < size/4 {
		b.move(b.Len())
	}
}

// move copies b's bytes to a new block of at least the given size.
func (b *Buffer) move(size int) {
	moved := newBlock(size)
	moved.data = append(moved.data, b.Bytes()...)
	b.Reset()
	b.block = moved
}

// Reset empties b.
func (b *Buffer) Reset() {
	old := b.block
	if old == nil {
		return
	}
	b.block = nil
	if class := sizeClass(cap(old.data)); class < pooledSizes {
		old.data, old.start = old.data[:0], 0
		pools[class].Put(old)
	}
}

// Room returns an empty slice behind b's bytes, whose capacity is at least n. The caller fills some of it, and calls Extend.
func (b *Buffer) Room(n int) []byte {
	if b.block == nil || cap(b.block.data)-len(b.block.data) < n {
		b.move(b.Len() + n)
	}
	return b.block.data[len(b.block.data):]
}

// Extend adds the first n bytes of the slice that Room has returned.
func (b *Buffer) Extend(n int) {
	b.block.data = b.block.data[:len(b.block.data)+n]
	if b.Len() == 0 {
		b.Reset()
	}
}

// Append adds p to b.
func Append[T string | []byte](b *Buffer, p T) {
	if len(p) > 0 {
		b.Extend(copy(b.Room(len(p))[:len(p)], p))
	}
}
