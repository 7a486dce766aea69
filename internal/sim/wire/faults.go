package wire

import (
	"fmt"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// This file is what a seed does to traffic under asynctest.MaxDelay and asynctest.NetworkFaults. A Unix socket crosses no
// network, and is spared.

// The kinds of choice that asynctest.NetworkFaults enables.
var (
	Reset     = choice.NewOptInKind("reset", choice.Rarely)
	Drop      = choice.NewOptInKind("dropped datagram", choice.Rarely)
	Duplicate = choice.NewOptInKind("duplicated datagram", choice.Rarely)
)

// cutDomain keeps the draws for where a delayed segment is cut apart from its socket's other draws.
var cutDomain = choice.Stream(0, "cut of a slow segment")

// enqueue puts s on its way. The seed may delay it, or only the last of its bytes.
func (p *pipe) enqueue(s segment) {
	p.sent++
	s.number = p.sent
	if n := p.from.host.net; n.sim.Delays.Limit() > 0 && !p.from.unix() {
		late := s
		if bits := n.choices.Draw(cutDomain^p.from.id, s.number); s.size > 1 && bits%2 == 0 {
			late.size = 1 + int(bits/2%uint64(s.size-1))
		}
		delay := n.sim.Delays.Pick(choice.Point{Kind: sim.SlowSegment, Stream: p.from.id, N: s.number}, func() string {
			if late.size < s.size {
				return fmt.Sprintf("the end of a write on %v (%d of %v)", p, late.size, s)
			}
			return p.describe(s)
		})
		if delay > 0 && late.size < s.size {
			p.segments.PushBack(segment{kind: data, size: s.size - late.size, due: s.due})
			s = late
		}
		s.due = turn.After(s.due, delay)
	}
	p.segments.PushBack(s)
}

func (p *pipe) describe(s segment) string {
	if s.kind == data {
		return fmt.Sprintf("a write of %v on %v", s, p)
	}
	return fmt.Sprintf("the %v on %v", s, p)
}

// When a connection is reset, as seen from the segment that is about to arrive.
const (
	resetBefore = 1 + iota
	resetAfter
)

// deliver is a segment's arrival, unless the seed resets the connection first.
func (p *pipe) deliver(s segment) {
	n, reset := p.from.host.net, 0
	if (s.kind == data || s.kind == fin) && s.number > 0 && n.choices.Varies(Reset) && p.mayReset() {
		point := choice.Point{Kind: Reset, Stream: p.from.id, N: s.number}
		reset = n.choices.Choose(point, resetAfter+1, choice.Description(func(when int) string {
			if when == resetBefore {
				return "a reset cut off " + p.describe(s)
			}
			return "a reset followed " + p.describe(s)
		}))
	}
	if reset != resetBefore {
		p.trace(s)
		p.to.receive(s)
	}
	if reset != 0 {
		p.reset()
	}
}

// mayReset reports whether the connection is open, and both of its ends can hear of a reset now.
func (p *pipe) mayReset() bool {
	from, to := p.from, p.to
	return !from.unix() && !from.broken && !to.broken && !to.closed && !to.out.link.down() && !from.host.pause.IsShut()
}

// reset breaks the connection at both ends, as a router or a firewall does. What has arrived can still be read.
func (p *pipe) reset() {
	ends := [...]*conn{p.from, p.to}
	for _, c := range ends {
		c.out.segments = container.Deque[segment]{}
		c.out.bytes.Truncate(c.out.arrived)
		c.host.net.core.Cancel(c.out.timer, c.out.timerUse)
		c.broken = true
	}
	for _, c := range ends {
		c.receive(segment{kind: rst})
	}
}

func (p *pipe) trace(s segment) {
	simulation := p.from.host.net.sim
	if !simulation.Tracing {
		return
	}
	text := p.describe(s) + " arrived"
	if s.kind == data && !p.to.closed {
		text += ": " + excerpt(p.bytes.Bytes()[p.arrived:][:s.size])
	}
	simulation.Emit(sim.Message(text))
}

// excerpt quotes the start of a message.
func excerpt(b []byte) string {
	const limit = 60
	if len(b) > limit {
		return fmt.Sprintf("%q...", b[:limit])
	}
	return fmt.Sprintf("%q", b)
}

// dispatch has d arrive when it is due. The seed may drop it, delay it, or deliver it twice.
func (c *packetConn) dispatch(d *datagram, due time.Duration) {
	c.sent++
	n := c.host.net
	chosen := func(kind *choice.Kind, what string) bool {
		return n.choices.Varies(kind) && n.choices.Choose(choice.Point{Kind: kind, Stream: c.id, N: c.sent}, 2,
			choice.Description(func(int) string { return d.describe() + what })) == 1
	}
	if chosen(Drop, " was dropped") {
		return
	}
	copies := uint64(1)
	if chosen(Duplicate, " was duplicated") {
		copies = 2
	}
	for i := range copies {
		d.arriveAt(turn.After(due, n.sim.Delays.Pick(choice.Point{Kind: sim.SlowSegment, Stream: c.id, N: 2*c.sent + i}, d.describe)))
	}
}
