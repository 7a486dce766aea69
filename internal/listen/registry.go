package listen

import (
	"reflect"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/aio/aio/internal/list"
)

// Future is a result that nobody is obliged to settle.
type Future interface {
	// Abandon fails the future unless it is done, and wakes those who wait for it.
	Abandon()
}

// Registry is the pending futures of one loop that somebody waits for. The zero value is empty.
type Registry struct {
	mu       sync.Mutex
	pinned   list.List[Future]
	channels list.List[*channel]
}

func (r *Registry) setPinned(n *list.Node[Future], pinned bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !pinned {
		r.pinned.Remove(n)
	} else if !n.Linked() {
		r.pinned.PushBack(n)
	}
}

// channel refers weakly to a future's Done channel.
//
// A goroutine may hold that channel and nothing else, so the loop has to close it even if the future is gone. But once the
// channel is gone too, the loop must keep nothing. A channel value is a pointer to the runtime's record of the channel,
// which is what makes the weak reference possible.
type channel struct {
	node     list.Node[*channel]
	registry *Registry
	record   weak.Pointer[byte]
	cleanup  runtime.Cleanup
}

func (r *Registry) addChannel(done chan struct{}) *channel {
	record := (*byte)(reflect.ValueOf(done).UnsafePointer())
	c := &channel{registry: r, record: weak.Make(record)}
	c.node.Value = c
	r.mu.Lock()
	defer r.mu.Unlock()
	c.cleanup = runtime.AddCleanup(record, func(c *channel) { c.remove() }, c)
	r.channels.PushBack(&c.node)
	return c
}

// remove reports whether c was still in the registry. If so, closing the channel is up to the caller.
func (c *channel) remove() bool {
	r := c.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.node.Linked() {
		return false
	}
	r.channels.Remove(&c.node)
	c.cleanup.Stop()
	return true
}

// Close abandons the futures that somebody waits for, and closes the Done channels of the others. From now on the loop sees
// to it that every future which is asked says that it is done.
func (r *Registry) Close() {
	r.mu.Lock()
	futures := slices.Collect(r.pinned.All())
	channels := slices.Collect(r.channels.All())
	r.mu.Unlock()
	for _, f := range futures {
		f.Abandon()
	}
	for _, c := range channels {
		if record := c.record.Value(); c.remove() && record != nil {
			close(*(*chan struct{})(unsafe.Pointer(&record)))
		}
	}
}
