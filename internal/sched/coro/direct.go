//go:build !aio_plainswitch && !go1.28

package coro

import (
	"iter"
	"runtime"
)

// An iter.Pull is a hand-off slot: one goroutine is always blocked in it, and whoever calls its next or its yield, whichever
// is due, takes that goroutine's place and lets it run. Here the slots belong to nobody, so a coroutine can switch straight
// to any other. The calls on each Pull still alternate and never overlap.
//
// That relies on three things that package iter does not promise, and that TestControlGoesWhereItIsSent checks:
//   - Any goroutine may call yield.
//   - A switch wakes whichever goroutine is blocked in the Pull.
//   - When the Pull's own goroutine ends, it wakes the goroutine that is blocked there at that moment.

// Coroutine is a goroutine that runs only when it is switched to.
type Coroutine struct {
	slot    *slot      // where it is blocked, unless it is running
	forward *Coroutine // where it passes control on to when it is next woken; see Driver.prepareExit
}

// slot is one iter.Pull.
type slot struct {
	next    func() (struct{}, bool)
	yield   func(struct{}) bool
	blocked *Coroutine
	inNext  bool // the coroutine is blocked in next, so yield is due
}

// Prepare returns the one call that switches from c, which is the caller, to the other coroutine. It returns neither if
// the two are the same.
func (c *Coroutine) Prepare(to *Coroutine) (next func() (struct{}, bool), yield func(struct{}) bool) {
	if to == c {
		return nil, nil
	}
	s := to.slot
	c.slot, s.blocked = s, c
	s.inNext = !s.inNext
	if s.inNext {
		return s.next, nil
	}
	return nil, s.yield
}

// Resumed follows every Switch.
func (c *Coroutine) Resumed() {
	if c.forward != nil {
		c.passOn()
	}
}

func (c *Coroutine) passOn() {
	for c.forward != nil {
		to := c.forward
		c.forward = nil
		Switch(c.Prepare(to))
	}
}

// Driver stands for the ordinary goroutine that starts coroutines, and gets control back when one ends. That need not be
// the same goroutine each time. The zero value is ready.
type Driver struct {
	Coroutine
	unwinding bool // a coroutine has ended without returning
	panicked  any
}

// Start makes the zero Coroutine c run main, and resumes it.
func (d *Driver) Start(c *Coroutine, main func()) {
	own := &slot{blocked: c}
	// The sequence ends by returning, so it needs no stop.
	own.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		own.yield = yield
		returned := false
		defer func() {
			d.unwinding, d.panicked = !returned, recover()
			d.prepareExit(c, own)
		}()
		main()
		returned = true
	})
	c.slot = own
	d.Resume(c)
}

// Resume runs c until some coroutine switches to d or ends. A panic or runtime.Goexit that ends one goes on here.
func (d *Driver) Resume(c *Coroutine) {
	Switch(d.Prepare(c))
	d.Resumed()
	if !d.unwinding {
		return
	}
	d.unwinding = false
	if d.panicked != nil {
		panic(d.panicked)
	}
	runtime.Goexit()
}

// prepareExit moves the driver into the slot that c was made by. When c's goroutine ends, that Pull ends too, and wakes
// whoever is blocked in it, perhaps with a Goexit. That must be the driver, and not some other task.
func (d *Driver) prepareExit(c *Coroutine, own *slot) {
	if other := own.blocked; other != &d.Coroutine {
		other.forward, d.forward = &d.Coroutine, c
		c.SwitchTo(other)
	}
	if own.inNext && d.panicked == nil {
		d.unwinding = false // The call of next passes a Goexit on by itself.
	}
}
