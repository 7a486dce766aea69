//go:build !aio_plainswitch && !go1.28

package sched

import (
	"reflect"
	"runtime"
	"unsafe"
	"weak"
)

// channelRef refers to a channel without keeping it in memory.
//
// That relies on a channel value being a pointer to the runtime's record of the channel, which Go does not promise. So this file
// is built only with the Go releases that it has been tested on, as the direct switch of package coro is.
type channelRef struct {
	record  weak.Pointer[byte]
	cleanup runtime.Cleanup
}

// newChannelRef has collected called once ch is gone, unless release comes first.
func newChannelRef(ch chan struct{}, collected func()) channelRef {
	record := (*byte)(reflect.ValueOf(ch).UnsafePointer())
	return channelRef{weak.Make(record), runtime.AddCleanup(record, func(fn func()) { fn() }, collected)}
}

// get returns the channel, or nil if that is gone.
func (r channelRef) get() chan struct{} {
	record := r.record.Value()
	return *(*chan struct{})(unsafe.Pointer(&record))
}

func (r channelRef) release() { r.cleanup.Stop() }
