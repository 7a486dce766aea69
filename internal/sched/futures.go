package sched

import (
	"slices"
	"sync"

	"github.com/aio/aio/internal/container"
)

// abandonable is a result that nobody is obliged to settle.
type abandonable interface {
	// Abandon fails the future unless it is done, and wakes those who wait for it.
	Abandon()
}

// futureRegistry is the pending futures of one loop that somebody waits for. The zero value is empty.
type futureRegistry struct {
	mu       sync.Mutex
	pinned   container.List[abandonable]
	channels container.List[*doneChannel]
}

func (r *futureRegistry) setPinned(n *container.Node[abandonable], pinned bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !pinned {
		r.pinned.Remove(n)
	} else if !n.Linked() {
		r.pinned.PushBack(n)
	}
}

// doneChannel is a future's Done channel, in a registry.
//
// A goroutine may hold that channel and nothing else, so the loop has to close it even if the future is gone. But once the
// channel is gone too, the loop should keep nothing.
type doneChannel struct {
	node     container.Node[*doneChannel]
	registry *futureRegistry
	channel  channelRef
}

func (r *futureRegistry) addChannel(done chan struct{}) *doneChannel {
	c := &doneChannel{registry: r}
	c.node.Value = c
	r.mu.Lock()
	defer r.mu.Unlock()
	c.channel = newChannelRef(done, func() { c.remove() })
	r.channels.PushBack(&c.node)
	return c
}

// remove reports whether c was still in the registry. If so, closing the channel is up to the caller.
func (c *doneChannel) remove() bool {
	r := c.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.node.Linked() {
		return false
	}
	r.channels.Remove(&c.node)
	c.channel.release()
	return true
}

// Close abandons the futures that somebody waits for, and closes the Done channels of the others. From now on the loop sees
// to it that every future which is asked says that it is done.
func (r *futureRegistry) Close() {
	r.mu.Lock()
	futures := slices.Collect(r.pinned.All())
	channels := slices.Collect(r.channels.All())
	r.mu.Unlock()
	for _, f := range futures {
		f.Abandon()
	}
	for _, c := range channels {
		if done := c.channel.get(); c.remove() && done != nil {
			close(done)
		}
	}
}
