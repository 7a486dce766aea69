package sockets

import "github.com/aio/aio/internal/turn"

// call is a blocking call of package net that runs on a goroutine, one at a time. What it writes belongs to the loop
// again once collect or join has said so.
type call struct {
	notify   turn.Callback
	finished chan struct{} // nil unless a call is under way or uncollected
}

func (c *call) start(n *Network, fn func()) {
	finished, notify := make(chan struct{}), c.notify
	c.finished = finished
	go func() {
		fn()
		close(finished)
		n.Core.Inbox.Post(notify)
	}()
}

func (c *call) started() bool { return c.finished != nil }

// collect reports whether the call has returned.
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
