package wire

import (
	"bytes"
	"strconv"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// window bounds the bytes of one direction that have been written and not read.
const window = 256 << 10

// lowWater is the room at which a waiting writer is woken. Linux has such a mark too. If the writer filled the gap that each read
// leaves, and the seed cut that again, a long stream would soon go a byte at a time.
const lowWater = window / 4

// segmentKind has TCP's names.
type segmentKind uint8

const (
	syn segmentKind = iota
	synAck
	ack
	data
	fin
	rst
)

var segmentNames = [...]string{syn: "SYN", synAck: "SYN-ACK", ack: "ACK", fin: "FIN", rst: "RST"}

type segment struct {
	kind segmentKind
	size int
	due  time.Duration
	// number counts the segments that the pipe has sent. It is zero for the first half of one that the seed has cut.
	number uint64
}

func (s segment) String() string {
	if s.kind == data {
		return countBytes(s.size)
	}
	return segmentNames[s.kind]
}

func countBytes(n int) string {
	if n == 1 {
		return "1 byte"
	}
	return strconv.Itoa(n) + " bytes"
}

// pipe is one direction of a connection. Only its first segment is ever waited for, which keeps them all in order
// whatever their delays.
type pipe struct {
	from, to *conn
	link     *link
	segments container.Deque[segment] // on their way
	busy     bool                     // Run is running or will be, or the link holds the pipe
	lag      lag
	lagging  bool
	timer    *turn.Timer
	timerUse uint64
	held     container.Node[*pipe]

	bytes   bytes.Buffer // written and not read; the first arrived of them can be
	arrived int
	taken   int64                  // read so far
	cuts    container.Deque[int64] // the offsets in the stream at which a read stops
	apart   bool                   // The end of each write is one of them.
	writes  uint64
	sent    uint64
}

func (p *pipe) String() string {
	return p.from.local.label(p.from.host) + " -> " + p.to.local.label(p.to.host)
}

func (p *pipe) send(kind segmentKind, size int) {
	p.enqueue(segment{kind: kind, size: size, due: p.link.arrival(&p.from.socket)})
	if !p.busy {
		p.Run()
	}
}

// Run delivers the segments that are due, and sees to it that it runs again for the rest.
func (p *pipe) Run() {
	s, core := &p.from.socket, p.from.host.net.core
	p.busy = true
	for p.segments.Len() > 0 {
		if due := p.segments.Front().due; due > core.Clock.Elapsed() && !p.link.down() {
			p.timer, p.timerUse = core.CallAt(due, p)
			return
		}
		if p.link.down() {
			p.lagging = false
			p.link.held.PushBack(&p.held)
			return
		}
		if p.to.host.pause.Holds(p) {
			p.lagging = false
			return
		}
		if p.lagging {
			p.lagging = p.lag.more(s, p)
		} else {
			p.lagging = p.lag.start(s, p)
		}
		if p.lagging {
			return
		}
		p.deliver(p.segments.PopFront())
	}
	p.busy = false
}

// resend has what the link held cross it afresh. Only the first segment needs a new time, since the rest follow it.
func (p *pipe) resend() {
	p.link.held.Remove(&p.held)
	p.timer, p.timerUse = p.from.host.net.core.CallAt(p.link.arrival(&p.from.socket), p)
}

// drop forgets all that is under way. The pipe is not used again.
func (p *pipe) drop() {
	p.from.host.net.core.Cancel(p.timer, p.timerUse)
	p.link.held.Remove(&p.held)
	p.segments, p.bytes, p.cuts = container.Deque[segment]{}, bytes.Buffer{}, container.Deque[int64]{}
}

// write takes as much of b as fits.
func (p *pipe) write(b []byte) int {
	n := min(len(b), window-p.bytes.Len())
	if n > 0 {
		p.split(p.taken+int64(p.bytes.Len()), n)
		p.bytes.Write(b[:n])
		if p.apart {
			p.cuts.PushBack(p.taken + int64(p.bytes.Len()))
		}
		p.send(data, n)
	}
	return n
}

func (p *pipe) read(b []byte) int {
	n := min(len(b), p.arrived)
	if p.cuts.Len() > 0 && p.cuts.Front() <= p.taken+int64(n) {
		n = int(p.cuts.PopFront() - p.taken)
	}
	copy(b, p.bytes.Next(n))
	p.arrived -= n
	p.taken += int64(n)
	return n
}

const (
	maxCuts = 3 // in one write
	// A cut falls this near the start, where headers are, or the end, where terminators are, or at one of some fractions.
	headCuts, tailCuts, bodyCuts = 8, 4, 12
)

// split lets the seed cut the size bytes at offset into pieces. The choices are put without regard to size, so a write
// that is a byte longer in another run, as one with a signature may be, still gets the same answers.
func (p *pipe) split(offset int64, size int) {
	p.writes++
	for i := uint64(0); i < maxCuts && size > 1; i++ {
		point := choice.Point{Kind: choice.Split, Stream: p.from.id, N: p.writes*maxCuts + i}
		piece := p.from.host.net.choices.Choose(point, 1+headCuts+tailCuts+bodyCuts, p)
		switch {
		case piece == 0:
			return
		case piece > headCuts+tailCuts:
			piece = size * (piece - headCuts - tailCuts) / (bodyCuts + 1)
		case piece > headCuts:
			piece = size - (piece - headCuts)
		}
		piece = min(max(piece, 1), size-1)
		offset, size = offset+int64(piece), size-piece
		p.cuts.PushBack(offset)
	}
}
