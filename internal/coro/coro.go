// Package coro makes coroutines that switch straight to one another.
//
// With iter.Pull used the plain way, going from one task to the next takes two switches, by way of the dispatcher. But
// a Pull is only a meeting point at which one goroutine is always blocked: whoever calls its next or yield, whichever is
// due, takes that goroutine's seat and lets it run. So here the seats belong to nobody, and one switch does. That nearly
// halves the cost of a yield. The calls on each Pull still alternate and never overlap, which is all that it asks.
//
// One coroutine of a Driver runs at a time. Each has a goroutine of its own for life, and the thread-lock state must be
// the same at every switch as when it was made, or the runtime kills the process.
package coro

import (
	"iter"
	"runtime"
)

// Coroutine is a goroutine that runs only when it is switched to.
type Coroutine struct {
	seat    *seat      // where it is blocked, unless it is running
	forward *Coroutine // where it passes control on to when it is next woken; see vacate
}

// seat is one iter.Pull.
type seat struct {
	next     func() (struct{}, bool)
	yield    func(struct{}) bool
	occupant *Coroutine
	inNext   bool // the occupant is blocked in next, so yield is due
}

// SwitchTo blocks c, which is the caller, and runs to. It returns when somebody switches to c.
//
// The processor mispredicts every return that follows a switch, so a hot path saves this frame by writing the two lines
// out. All three calls are inlined.
func (c *Coroutine) SwitchTo(to *Coroutine) {
	Jump(c.Aim(to))
	c.Land()
}

// Aim takes the seat of to, and returns the one call that will switch there, or neither if to is c.
func (c *Coroutine) Aim(to *Coroutine) (next func() (struct{}, bool), yield func(struct{}) bool) {
	if to == c {
		return nil, nil
	}
	s := to.seat
	c.seat, s.occupant = s, c
	if s.inNext = !s.inNext; s.inNext {
		return s.next, nil
	}
	return nil, s.yield
}

// Jump makes the call that Aim returned.
func Jump(next func() (struct{}, bool), yield func(struct{}) bool) {
	if next != nil {
		next()
	} else if yield != nil {
		yield(struct{}{})
	}
}

// Land follows every Jump.
func (c *Coroutine) Land() {
	if c.forward != nil {
		c.passOn()
	}
}

func (c *Coroutine) passOn() {
	for c.forward != nil {
		to := c.forward
		c.forward = nil
		Jump(c.Aim(to))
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
	home := &seat{occupant: c}
	home.next, _ = iter.Pull(func(yield func(struct{}) bool) { // it ends by returning, so it needs no stop
		home.yield = yield
		returned := false
		defer func() {
			d.unwinding, d.panicked = !returned, recover()
			d.vacate(c, home)
		}()
		main()
		returned = true
	})
	c.seat = home
	d.Resume(c)
}

// Resume runs c until some coroutine switches to d or ends. A panic or runtime.Goexit that ends one goes on here.
func (d *Driver) Resume(c *Coroutine) {
	Jump(d.Aim(c))
	d.Land()
	if d.unwinding {
		if d.unwinding = false; d.panicked != nil {
			panic(d.panicked)
		}
		runtime.Goexit()
	}
}

// vacate seats the driver at the Pull that c was made by. When c's goroutine ends, that Pull ends too, and wakes its
// occupant, perhaps with a Goexit, which must not hit some other task.
func (d *Driver) vacate(c *Coroutine, home *seat) {
	if other := home.occupant; other != &d.Coroutine {
		other.forward, d.forward = &d.Coroutine, c
		c.SwitchTo(other)
	}
	if home.inNext && d.panicked == nil {
		d.unwinding = false // next passes a Goexit on by itself
	}
}
