package system

import "github.com/aio/aio/internal/turn"

// call runs one blocking call of package net at a time, on a goroutine. The loop may read the variables that the call
// writes only after collect has reported true or join has returned.
type call struct {
	notify   turn.Callback
	finished chan struct{} // nil unless a call is under way or uncollected
}

// start runs fn on a new goroutine, and then posts c to the loop.
func (c *call) start(n *Network, fn func()) {
	finished := make(chan struct{})
	c.finished = finished
	go func() {
		fn()
		close(finished)
		_ = n.Post(c) // A loop that has closed has no use for the news.
	}()
}

// Run tells the socket's observer, which may have changed since the call started.
func (c *call) Run() { c.notify.Run() }

func (c *call) started() bool { return c.finished != nil }

// collect reports whether the call has returned. If it has, the next one may start.
func (c *call) collect() bool {
	select {
	case <-c.finished:
		c.finished = nil
		return true
	default:
		return false
	}
}

// join waits for a call that has just been interrupted, if there is one.
func (c *call) join() {
	if c.started() {
		<-c.finished
		c.finished = nil
	}
}
