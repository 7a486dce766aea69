package turn

import "time"

// Idler is where a loop gets events from, other than its deque and its timers. There is one for each kind of clock.
type Idler interface {
	// Poll queues what has happened, without waiting.
	Poll() error
	// Idle is Poll for a loop that has nothing to run. It first lets time pass until something happens, but no more than
	// limit, which is how far off the next timer is, or Never. It may return early.
	Idle(limit time.Duration) error
}

// RunTurn runs one turn. With wait set and nothing to run, it first lets idler wait.
func (c *Core) RunTurn(idler Idler, wait bool) error {
	var err error
	c.ForgetReading()
	if limit := c.idleLimit(wait); limit > 0 {
		err = idler.Idle(limit)
	} else {
		err = idler.Poll()
	}
	if err != nil {
		return err
	}
	// The time is taken first, so that whatever was posted before a timer fell due runs before that timer.
	var now time.Duration
	if c.timers.Len() > 0 {
		now = c.Reading()
	}
	c.CollectPosts()
	c.collectTimers(now)
	c.runReady()
	return nil
}

// Reading returns the time at which the turn has last read the clock after its wait, and reads it if it has not. The poll, the
// timers and the count of busy time all want the time then, and three readings would add a tenth to a round trip to a worker.
func (c *Core) Reading() time.Duration {
	if c.reading == 0 {
		return c.read()
	}
	return c.reading
}

// ForgetReading makes the next Reading read the clock.
func (c *Core) ForgetReading() { c.reading = 0 }

func (c *Core) read() time.Duration {
	c.reading = c.Clock.Elapsed()
	return c.reading
}

// idleLimit returns how long this turn may wait.
func (c *Core) idleLimit(wait bool) time.Duration {
	if !wait || c.ready.Len() > 0 || c.Inbox.Pending() {
		return 0
	}
	at, _ := c.NextTimer()
	if at == Never {
		return Never
	}
	now := c.Clock.Elapsed()
	return max(at, now) - now
}

// runReady runs the callbacks that are ready now, but none that they add.
func (c *Core) runReady() {
	c.left = c.ready.Len()
	if c.left > 0 {
		c.turns++
		c.steps += uint64(c.left)
	}
	for c.left > 0 {
		if cb := c.Take(); c.Dispatch == nil {
			cb.Run()
		} else {
			c.Dispatch(cb)
		}
	}
	c.ready.Trim()
}

// Turns returns how many calls of RunTurn have run something. Empty turns do not count, as real time can cause them.
func (c *Core) Turns() uint64 { return c.turns }

// Steps returns how many callbacks those turns have had.
func (c *Core) Steps() uint64 { return c.steps }

// WaitForPost blocks until a post comes or waker is used, for at most limit, and reports whether one did.
func (c *Core) WaitForPost(waker *ChanWaker, limit time.Duration) bool {
	if !c.Inbox.Sleep(waker) {
		return true
	}
	defer c.Inbox.Awake()
	return waker.Wait(limit)
}
