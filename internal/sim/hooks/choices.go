package hooks

import (
	"context"
	"math/rand/v2"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
)

// lineage numbers a task by where it comes from: its parent, its host, its name, and how many tasks with the same three
// came before it. Unlike the order of all starts, that stays as it is when a departure elsewhere is taken away.
type lineage struct {
	id     uint64
	counts map[counter]uint64
}

// counter is a series of choices or, with no kind, of children.
type counter struct {
	kind   *choice.Kind
	stream uint64
}

// next numbers one more in a series.
func (l *lineage) next(kind *choice.Kind, stream uint64) choice.Point {
	if l.counts == nil {
		l.counts = map[counter]uint64{}
	}
	c := counter{kind, stream}
	l.counts[c]++
	return choice.Point{Kind: kind, Stream: choice.Substream(l.id, stream), N: l.counts[c]}
}

// child returns the id of one more child, which is on the given host.
func (l *lineage) child(host *sim.Incarnation, name string) uint64 {
	birth := l.next(nil, choice.Stream(streamOf(host), name))
	return choice.Substream(birth.Stream, birth.N)
}

// streamOf numbers a host, which is the default one if in is nil.
func streamOf(in *sim.Incarnation) uint64 {
	if in == nil {
		return 0
	}
	return in.Host().ID() ^ in.Stream
}

// Rand is async.Rand. Each loop has a source. On the first, an incarnation that has a Stream has one of its own.
func (h *Hooks) Rand(ctx context.Context) *rand.Rand {
	source, stream := &h.rand, h.stream
	if in := sim.IncarnationOf(ctx); in != nil && in.Stream != 0 && h == h.first {
		source, stream = &in.Rand, choice.Stream(streamOf(in), "async.Rand")
	}
	if *source == nil {
		*source = rand.New(rand.NewPCG(h.sim.Choices.Draw(stream, 0), h.sim.Choices.Draw(stream, 1)))
	}
	return *source
}

// Act is the subject of a departure that a task takes. A report puts the task's name before the description, and its line
// after.
type Act struct {
	Task     *sched.Task
	Describe choice.Description
}

// Point numbers the next choice of a kind that t makes.
func (h *Hooks) Point(t *sched.Task, kind *choice.Kind) choice.Point {
	return stateOf(t).lineage.next(kind, 0)
}

// Choose returns a number below n for t, which is running. Zero is the default. describe says what another answer has t
// do, as in "took the second ready case".
func (h *Hooks) Choose(t *sched.Task, kind *choice.Kind, n int, describe choice.Description) int {
	if !h.sim.Choices.Varies(kind) {
		return 0
	}
	return h.sim.Choices.Choose(h.Point(t, kind), n, Act{t, describe})
}
