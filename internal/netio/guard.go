package netio

import (
	"time"

	"github.com/aio/aio/internal/turn"
)

// guard lets a caller off the loop see Close and its deadline by itself, so that it need not wait for a loop that is held up.
type guard struct {
	socket *Socket
	side   *side
}

// Check implements await.Guard.
func (g guard) Check() (changed <-chan struct{}, within time.Duration, err error) {
	changed = g.side.nextChange()
	if err := g.socket.checkUsable(g.side); err != nil {
		return nil, 0, err
	}
	l, at := g.socket.loop, time.Duration(g.side.deadline.Load())
	if at == turn.Never || l.VirtualClock() { // Only the loop moves a virtual clock.
		return changed, turn.Never, nil
	}
	return changed, at - l.Elapsed(), nil
}

// nextChange returns a channel that the next announceChange closes.
func (d *side) nextChange() <-chan struct{} {
	for {
		if changed := d.changed.Load(); changed != nil {
			return *changed
		}
		changed := make(chan struct{})
		d.changed.CompareAndSwap(nil, &changed)
	}
}

// announceChange wakes the callers off the loop, so that they call Check again.
func (d *side) announceChange() {
	if d.changed.Load() == nil {
		return
	}
	if changed := d.changed.Swap(nil); changed != nil {
		close(*changed)
	}
}
