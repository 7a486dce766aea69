//go:build aio_plainswitch || go1.28

package sched

// channelRef refers to a channel. Go has no weak reference to one, so the Done channel of a future that is dropped while it is
// pending stays in memory until the loop closes.
type channelRef struct{ channel chan struct{} }

func newChannelRef(ch chan struct{}, _ func()) channelRef { return channelRef{ch} }

func (r channelRef) get() chan struct{} { return r.channel }

func (channelRef) release() {}
