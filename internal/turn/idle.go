package turn

import (
	"sync"
	"sync/atomic"
	"time"
)

// This file is how a loop on the real clock waits, and how another goroutine uses the loop meanwhile.

type idleState struct {
	waker *ChanWaker

	// The alarm is left set when a wait ends early, since setting and stopping a runtime timer would add a tenth to the round
	// trip to a worker. If it rings too soon for a later wait, that only costs an empty turn.
	alarm   *time.Timer
	alarmAt time.Duration // zero while it is stopped

	waiting  atomic.Bool // The driver is in Sleep, and touches nothing else.
	borrower sync.Mutex  // It is held by the goroutine that uses the loop meanwhile.
	woken    bool        // A borrower has ended this wait.
}

// InitIdle readies c for Sleep.
func (c *Core) InitIdle() { c.idle.waker, c.Inbox.idle = NewChanWaker(), &c.idle }

// Wake ends the current Sleep, or the next. Any goroutine may call it.
func (c *Core) Wake() { c.idle.waker.Wake() }

// Sleep blocks until a post comes, Wake is called, or the next timer is due, which is limit away. It may return early. Other
// goroutines may Borrow the loop meanwhile.
func (c *Core) Sleep(limit time.Duration) {
	idle := &c.idle
	c.setAlarm(limit)
	// Post sets pending and then reads waiting, so one of the two sides sees the other. docs/architecture.md says why such a
	// handshake writes with Swap.
	idle.waiting.Swap(true)
	if !c.Inbox.Pending() {
		idle.waker.Wait(Never)
	}
	idle.waiting.Store(false)
	idle.borrower.Lock()
	idle.woken = false
	idle.borrower.Unlock()
	c.ForgetReading() // A poll may have come before the wait.
}

func (c *Core) setAlarm(limit time.Duration) {
	idle := &c.idle
	at, _ := c.NextTimer()
	if limit == Never {
		c.stopAlarm() // Go's deadlock detector would wait for it.
		return
	}
	if now := at - limit; now < idle.alarmAt && idle.alarmAt <= at {
		return
	}
	idle.alarmAt = at
	if idle.alarm == nil {
		idle.alarm = time.AfterFunc(limit, idle.waker.Wake)
	} else {
		idle.alarm.Reset(limit)
	}
}

func (c *Core) stopAlarm() {
	if c.idle.alarmAt != 0 {
		c.idle.alarmAt = 0
		c.idle.alarm.Stop()
	}
}

// Borrow calls fn in the driver's place and reports true, if the driver is in Sleep and no other goroutine is doing the same. fn
// is short and does not wait. If it leaves the loop something to do, the driver is woken. Any goroutine may call Borrow.
//
// That saves a goroutine the trip to an idle loop and back, which takes twenty times as long.
func (c *Core) Borrow(fn func()) bool {
	idle := &c.idle
	if !idle.waiting.Load() || !idle.borrower.TryLock() {
		return false
	}
	defer idle.borrower.Unlock()
	if !idle.waiting.Load() {
		return false
	}
	firstTimer, _ := c.NextTimer()
	descriptors := c.Polls.descriptors
	defer func() {
		at, _ := c.NextTimer()
		if !idle.woken && (c.ready.Len() > 0 || at != firstTimer || c.Polls.descriptors != descriptors) {
			idle.woken = true
			idle.waker.Wake()
		}
	}()
	fn()
	return true
}
