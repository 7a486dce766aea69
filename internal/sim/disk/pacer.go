package disk

import (
	"strings"
	"sync"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sim/choice"
)

const (
	// freeCalls is how many calls in a row goroutines can make on a disk in no time. It is also how often the pacer looks again.
	freeCalls = 1 << 14
	// freeLogCalls takes its place for the standard loggers, which hold a mutex that a goroutine may want at any later time.
	freeLogCalls = 1 << 20
)

// pacer decides whether a goroutine's call takes time, in a synctest bubble.
//
// As a rule it must not. Libraries hold a sync.Mutex across a write or a Sync, and the bubble's clock stands still while
// another goroutine waits for that mutex, so the call would never end. But the clock also stands still for a goroutine that
// writes without end and waits for nothing else. So a long enough run of calls starts to take time, unless a mutex is at stake.
type pacer struct {
	mu      sync.Mutex
	inARow  uint64        // how many calls have each begun just as one ended
	free    uint64        // how many of those take no time
	slowed  bool          // The rest of the run takes time.
	lastEnd time.Duration // since the loop's epoch
}

// pace blocks the calling goroutine for as long as c takes.
func (p *pacer) pace(m *hostMount, c filecap.Call) {
	clock := &m.sim.Core.Clock
	if !clock.Bubble {
		return
	}
	n, free, slowed := p.begin(clock.Elapsed())
	if !slowed && (free || !p.decide(n < freeLogCalls && inLogger() || m.sim.Contended())) {
		return
	}
	time.Sleep(length(c, m.sim.Choices.Draw(choice.Stream(0, m.disk.hostName), n)))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastEnd = clock.Elapsed()
}

// begin returns the place in its run of a call that begins now, and whether it is known to take no time, or to take some.
func (p *pacer) begin(now time.Duration) (n uint64, free, slowed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now != p.lastEnd || p.inARow == 0 {
		p.inARow, p.free, p.slowed, p.lastEnd = 0, freeCalls, false, now
	}
	p.inARow++
	return p.inARow, p.inARow <= p.free, p.slowed
}

// decide reports whether the run takes time from now on. If not, it gets more free calls.
func (p *pacer) decide(mutexAtStake bool) (slowed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if mutexAtStake {
		p.free = p.inARow + freeCalls
	} else {
		p.slowed = true
	}
	return !mutexAtStake
}

// inLogger reports whether package log or log/slog has made the call.
func inLogger() bool {
	for name := range callsite.Functions(callsite.Callers()) {
		if strings.HasPrefix(name, "log.") || strings.HasPrefix(name, "log/slog.") {
			return true
		}
	}
	return false
}
