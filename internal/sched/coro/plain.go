//go:build aio_plainswitch || go1.28

package coro

import "iter"

// Coroutine is a goroutine that runs only when it is switched to. Only the driver calls its next, and only the coroutine
// itself calls its yield.
type Coroutine struct {
	next      func() (struct{}, bool)
	yield     func(struct{}) bool
	successor *Coroutine // whom it has asked the driver to run after it; nil once it has ended
}

// Prepare returns the one call that switches from c, which is the caller, to the other coroutine. It returns neither if
// the two are the same.
func (c *Coroutine) Prepare(to *Coroutine) (next func() (struct{}, bool), yield func(struct{}) bool) {
	if to == c {
		return nil, nil
	}
	c.successor = to
	return nil, c.yield
}

// Resumed follows every Switch.
func (c *Coroutine) Resumed() {}

// Driver stands for the ordinary goroutine that starts coroutines, and gets control back when one ends. That need not be
// the same goroutine each time. The zero value is ready.
type Driver struct{ Coroutine }

// Start makes the zero Coroutine c run main, and resumes it.
func (d *Driver) Start(c *Coroutine, main func()) {
	// The sequence ends by returning, so it needs no stop.
	c.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		main()
	})
	d.Resume(c)
}

// Resume runs c until some coroutine switches to d or ends. A panic or runtime.Goexit that ends one goes on here.
func (d *Driver) Resume(c *Coroutine) {
	for c != nil && c != &d.Coroutine {
		c.next()
		c, c.successor = c.successor, nil
	}
}
