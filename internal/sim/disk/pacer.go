package disk

import (
	"sync"
	"time"

	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sim/choice"
)

// freeCalls is how many calls in a row goroutines can make on a disk in no time.
const freeCalls = 1 << 14

// pacer decides whether a goroutine's call takes time, in a synctest bubble.
//
// As a rule it must not. Libraries hold a sync.Mutex across a write or a Sync, and the bubble's clock stands still while
// another goroutine waits for that mutex, so the call would never end. But the clock also stands still for a goroutine that
// writes without end and waits for nothing else. So a long enough run of calls starts to take time.
type pacer struct {
	mu      sync.Mutex
	inARow  uint64        // how many calls have each begun just as one ended
	lastEnd time.Duration // since the loop's epoch
}

// pace blocks the calling goroutine for as long as c takes.
func (p *pacer) pace(m *hostMount, c filecap.Call) {
	clock := &m.sim.Core.Clock
	if !clock.Bubble {
		return
	}
	n := p.begin(clock.Elapsed())
	if n <= freeCalls {
		return
	}
	time.Sleep(length(c, m.sim.Choices.Draw(choice.Stream(0, m.disk.hostName), n)))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastEnd = clock.Elapsed()
}

// begin returns the place in its run of a call that begins now.
func (p *pacer) begin(now time.Duration) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now != p.lastEnd {
		p.inARow = 0
		p.lastEnd = now
	}
	p.inARow++
	return p.inARow
}
