package system

import (
	"errors"
)

// This file waits for descriptors to turn ready: with epoll on Linux, and poll(2) on other Unix systems or
// under the aio_poll build tag.

// ErrFull means that the system cannot wait on one more descriptor.
var ErrFull = errors.New("the loop already waits on as many descriptors as poll takes")

// Events is a set of conditions of a descriptor.
type Events uint8

const (
	// Readable means that a read would not block.
	Readable Events = 1 << iota
	// Writable means that a write would not block.
	Writable
	// Unusual means a hang-up, an error or urgent data, after which a short read no longer shows that the input is empty.
	Unusual
)

// Handler is told that a descriptor is ready. It is called during a poll, so it only queues work.
type Handler interface{ Ready(Events) }

// Entry is the registration of one descriptor.
type Entry struct {
	handler  Handler
	fd       int
	interest Events
	edge     bool
	tag      int32 // epoll keeps the entry's generation here, and poll its position.
}
