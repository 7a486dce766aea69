// Package coro makes coroutines that switch to one another, on top of iter.Pull.
//
// One coroutine of a Driver runs at a time. Each has a goroutine of its own for life, and the thread-lock state must be
// the same at every switch as when it was made, or the runtime kills the process.
//
// There are two implementations of the same API. The one in plain.go uses iter.Pull only as documented, and so takes two
// switches from one coroutine to the next, by way of the driver. The one in direct.go takes one, but relies on more than
// package iter promises. It is therefore built only with the Go releases that it has been tested on, and not under the tag
// aio_plainswitch.
package coro

// SwitchTo blocks c, which is the caller, and runs to. It returns when somebody switches to c.
//
// The processor mispredicts every return that follows a switch, so a hot path saves this frame by writing the two lines
// out. All three calls are inlined.
func (c *Coroutine) SwitchTo(to *Coroutine) {
	Switch(c.Prepare(to))
	c.Resumed()
}

// Switch makes the call that Coroutine.Prepare returned.
func Switch(next func() (struct{}, bool), yield func(struct{}) bool) {
	if next != nil {
		next()
	} else if yield != nil {
		yield(struct{}{})
	}
}
