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
	// Watchers counts the readers and writers of loopimpl.Descriptors, which are promised a poll in every turn.
	Watchers int

	turnsLeft int           // how many more turns may go without a poll
	dueAt     time.Duration // from when on no turn may
}

// Polled notes that a poll has just returned.
func (p *PollSchedule) Polled(now time.Duration) {
	p.turnsLeft = pollEveryTurns - 1
	p.dueAt = now + pollEveryTime
}

// Require makes the next turn poll. It follows whatever can make another of the loop's sockets ready.
func (p *PollSchedule) Require() { p.turnsLeft = 0 }

// skipPoll reports whether the next turn may leave out its poll, and if so counts that turn. A turn in which a timer is
// due may not, since I/O that is ready comes before the timer.
func (c *Core) skipPoll() bool {
	p := &c.Polls
	if p.turnsLeft == 0 || p.Watchers > 0 {
		return false
	}
	nextTimer, _ := c.NextTimer()
	if c.Clock.Elapsed() >= min(p.dueAt, nextTimer) {
		return false
	}
	p.turnsLeft--
	return true
}
