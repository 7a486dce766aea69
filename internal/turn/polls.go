package turn

import "time"

// A poll is a system call, and costs more than the rest of a short turn. So a busy loop leaves some out: with a listener
// open, that makes a round trip between two tasks more than twice as fast. These are the bounds.
const (
	pollEveryTurns = 64
	pollEveryTime  = 100 * time.Microsecond
)

// PollSchedule decides whether a turn may leave out its poll. It belongs to the loop.
type PollSchedule struct {
	descriptors int // all that the selector watches
	watchers    int // the readers and writers of loopimpl.Descriptors, which are promised a poll in every turn

	turnsLeft int           // how many more turns may go without a poll
	dueAt     time.Duration // from when on no turn may
}

// AddDescriptors changes the count of the descriptors that the selector watches.
func (p *PollSchedule) AddDescriptors(n int) { p.descriptors += n }

// Descriptors returns that count.
func (p *PollSchedule) Descriptors() int { return p.descriptors }

// AddWatchers changes the count of the readers and writers of loopimpl.Descriptors.
func (p *PollSchedule) AddWatchers(n int) { p.watchers += n }

// Watched reports whether there is such a reader or writer.
func (p *PollSchedule) Watched() bool { return p.watchers > 0 }

// Polled notes that a poll has just returned.
func (c *Core) Polled() {
	c.Polls.turnsLeft = pollEveryTurns - 1
	c.Polls.dueAt = c.read() + pollEveryTime
}

// Require makes the next turn poll. It follows whatever can make another of the loop's sockets ready.
func (p *PollSchedule) Require() { p.turnsLeft = 0 }

// Required reports whether the next turn has to poll, whatever the time is.
func (p *PollSchedule) Required() bool { return p.turnsLeft == 0 }

// SkipPoll reports whether the next turn may leave out its poll, and if so counts that turn. A turn in which a timer is
// due may not, since I/O that is ready comes before the timer.
func (c *Core) SkipPoll() bool {
	p := &c.Polls
	if p.turnsLeft == 0 || p.Watched() {
		return false
	}
	nextTimer, _ := c.NextTimer()
	c.reading = c.Clock.Elapsed() // This is read, which is too large for the compiler to inline.
	if c.reading >= min(p.dueAt, nextTimer) {
		return false
	}
	p.turnsLeft--
	return true
}
