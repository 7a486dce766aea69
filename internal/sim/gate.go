package sim

import (
	"slices"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/turn"
)

// Gate holds up some of a loop's callbacks for a time, while the others go on. The zero value is open.
type Gate struct {
	delays  *Delays // nil while the gate is open
	node    container.Node[*Gate]
	until   time.Duration
	timer   *turn.Timer
	use     uint64
	waiting []turn.Callback
}

// Shut keeps g shut for at least length from now, or until the loop starts to close.
func (d *Delays) Shut(g *Gate, length time.Duration) {
	until := turn.After(d.core.Clock.Elapsed(), length)
	switch {
	case d.stopped || length <= 0 || g.IsShut() && g.until >= until:
		return
	case g.IsShut():
		d.core.Cancel(g.timer, g.use)
	default:
		g.delays, g.node.Value = d, g
		d.shut.PushBack(&g.node)
	}
	g.openAt(until)
}

// ShutForTurns keeps g, which is open, shut for n turns. It opens sooner if nothing else can run, or the loop starts to close.
func (d *Delays) ShutForTurns(g *Gate, n int) {
	g.delays, g.node.Value = d, g
	g.until, g.timer = d.core.Clock.Elapsed(), nil
	d.shut.PushBack(&g.node)
	d.core.CallSoon(&countdown{core: d.core, gate: g, turns: n})
}

// countdown is the callback that counts the turns for which a Gate stays shut.
type countdown struct {
	core  *turn.Core
	gate  *Gate
	turns int
}

func (*countdown) notFirst() {}

func (c *countdown) Run() {
	c.turns--
	if c.turns > 0 && c.core.Ready() > 0 {
		c.core.CallSoon(c)
	} else {
		c.gate.Open()
	}
}

// Shorten has g open at until, on the loop's clock, if it would otherwise stay shut for longer.
func (g *Gate) Shorten(until time.Duration) {
	switch d := g.delays; {
	case d == nil || g.until <= until:
	case until <= d.core.Clock.Elapsed():
		g.Open()
	default:
		d.core.Cancel(g.timer, g.use)
		g.openAt(until)
	}
}

func (g *Gate) openAt(until time.Duration) {
	g.until = until
	g.timer, g.use = g.delays.core.CallAt(until, (*opening)(g))
}

// IsShut reports whether g holds callbacks up. A nil Gate is open.
func (g *Gate) IsShut() bool { return g != nil && g.delays != nil }

// Until returns when g is to open. It means nothing unless g is shut.
func (g *Gate) Until() time.Duration { return g.until }

// Holds reports whether g is shut. If so, the loop runs cb when g opens.
func (g *Gate) Holds(cb turn.Callback) bool {
	if g.IsShut() {
		g.waiting = append(g.waiting, cb)
	}
	return g.IsShut()
}

// Open has the callbacks that g has held run in their order, before any that became ready after them.
func (g *Gate) Open() {
	if !g.IsShut() {
		return
	}
	d := g.delays
	d.core.Cancel(g.timer, g.use)
	d.shut.Remove(&g.node)
	for _, cb := range slices.Backward(g.waiting) {
		d.core.CallNext(cb)
	}
	g.delays, g.waiting = nil, nil
}

// opening is a Gate as the callback of its timer.
type opening Gate

func (o *opening) Run() { (*Gate)(o).Open() }

// String names the timer in a report.
func (*opening) String() string { return "a delay" }

// HoldsFor is Holds for work of the incarnation in, which may be nil. A crash ends the wait.
func (g *Gate) HoldsFor(in *Incarnation, cb turn.Callback) bool {
	if in == nil || !g.IsShut() {
		return g.Holds(cb)
	}
	if in.Crashed() {
		return false
	}
	w := &hostWait{core: g.delays.core, in: in, then: cb}
	w.node.Value = w
	in.Attach(&w.node)
	return g.Holds(w)
}

// hostWait is a callback that waits for a gate to open or for a crash, whichever comes first.
type hostWait struct {
	core *turn.Core
	in   *Incarnation
	node container.Node[Resource]
	then turn.Callback
}

func (w *hostWait) Run() {
	if w.node.Linked() {
		w.in.Detach(&w.node)
		w.then.Run()
	}
}

// Crash implements Resource.
func (w *hostWait) Crash() { w.core.CallSoon(w.then) }

// Hold has the loop run then after length, or as soon as it starts to close or in crashes. in may be nil.
func (d *Delays) Hold(length time.Duration, in *Incarnation, then turn.Callback) {
	g := new(Gate)
	d.Shut(g, length)
	if !g.HoldsFor(in, then) {
		d.core.CallSoon(then)
	}
}
