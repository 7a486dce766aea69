package wire

import (
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// Link is how one host reaches another. The zero value is perfect. Package simnet checks and documents the fields.
type Link struct {
	MinDelay, MaxDelay time.Duration
	Loss               float64
	Down               bool
}

type link struct {
	Link
	cuts int                   // the partitions that lie over it
	held container.List[*pipe] // those that wait for it to heal
}

// SetLink sets the direction from h to another host.
func (h *Host) SetLink(to *Host, settings Link) {
	l := h.linkTo(to)
	l.Link = settings
	l.resend()
}

// Cut takes the direction from h to another host down until the matching Heal, whatever SetLink does.
func (h *Host) Cut(to *Host) { h.linkTo(to).cuts++ }

// Heal undoes one Cut.
func (h *Host) Heal(to *Host) {
	l := h.linkTo(to)
	l.cuts--
	l.resend()
}

func (l *link) down() bool { return l.Down || l.cuts > 0 }

// resend lets what l has held go on, if it is up.
func (l *link) resend() {
	for !l.down() && !l.held.Empty() {
		l.held.Front().Value.resend()
	}
}

func (h *Host) linkTo(to *Host) *link {
	l := h.links[to]
	if l == nil {
		l = new(link)
		if h.links == nil {
			h.links = map[*Host]*link{}
		}
		h.links[to] = l
	}
	return l
}

// arrival returns when something that s sends now gets to the other end.
func (l *link) arrival(s *socket) time.Duration {
	delay := l.MinDelay
	if l.MaxDelay > l.MinDelay {
		delay += time.Duration(s.draw() % (uint64(l.MaxDelay-l.MinDelay) + 1))
	}
	return turn.After(s.host.net.core.Clock.Elapsed(), delay)
}

// loses reports whether a datagram that s sends now is lost.
func (l *link) loses(s *socket) bool {
	return l.down() || l.Loss > 0 && choice.Fraction(s.draw()) < l.Loss
}

// maxLag bounds the turns by which a seed puts off an arrival.
const maxLag = 8

// lag puts an arrival off by some turns. Its owner stays in the ready deque meanwhile, so the clock stands still.
type lag struct {
	turns  int
	chosen uint64
}

// start reports whether the seed has put off the arrival. If so, the loop runs owner, which asks again with more.
func (g *lag) start(s *socket, owner turn.Callback) bool {
	g.chosen++
	g.turns = s.host.net.choices.Choose(choice.Point{Kind: choice.IOTime, Stream: s.id, N: g.chosen}, maxLag+1, owner)
	return g.more(s, owner)
}

func (g *lag) more(s *socket, owner turn.Callback) bool {
	if g.turns == 0 {
		return false
	}
	g.turns--
	s.host.net.core.CallSoon(owner)
	return true
}
