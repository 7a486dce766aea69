package random_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A program is a tree of blocks and steps, made before it runs. It has no loops, so each part runs at most once and can
// keep its own records. One ledger under one lock would hide the library's races from the detector.
type program struct {
	seed      uint64
	simulated bool
	unruly    bool // real time may decide the order of things
	networked bool
	driver    driver
	ending    ending
	lifetime  int // in ticks; then the ending comes, unless a step has brought it about
	turns     int // for the driver that counts them
	capacity  int // of the queue and the semaphore

	main   *block
	blocks []*block
	steps  []*step
}

// A place is where code runs, which decides what it may do.
type place uint8

const (
	inTask  place = 1 << iota
	offLoop       // a job or a goroutine that may wait
	briefly       // a callback, or a job or goroutine that the loop waits for, so it must not wait itself

	waiting  = inTask | offLoop
	anywhere = waiting | briefly
)

// A block is a function of the program.
type block struct {
	id    int
	steps []*step

	due        atomic.Bool // the library has accepted it, so it must run
	ran, ended atomic.Int32
	succeeded  atomic.Bool
	err        error // what it returned; read only after ended
}

type step struct {
	id       int
	kind     *kind
	at       place
	variant  int
	ticks    int
	extras   int  // random bits, for the kinds that have more to decide
	stubborn bool // the block goes on after an error here
	blocks   []*block

	ran              atomic.Bool
	failure          failure
	sent, received   atomic.Int32 // as an item
	published, heard atomic.Int32 // as an item of the broadcast
}

// A kind is one thing that a program can do.
type kind struct {
	name     string
	weight   int
	places   place
	variants []string
	allowed  func(*program, position) bool // may be nil
	blocks   func(generator, *step)        // may be nil
	run      func(*world, context.Context, *step) error
}

var kinds = slices.Concat(taskKinds, callKinds, scopeKinds, sharingKinds, selectKinds, streamKinds, socketKinds)

func (s *step) is(variant string) bool { return s.kind.variants[s.variant] == variant }

func (s *step) name() string {
	if s.kind.variants == nil {
		return s.kind.name
	}
	return s.kind.name + "/" + s.kind.variants[s.variant]
}

// position is the surroundings of a step.
type position struct {
	place
	recovered bool // the library catches a panic here
	depth     int
}

type generator struct {
	*program
	*rand.Rand
	position
	kinds   []*kind // the package's table, which cannot be named here because it names the generator
	weights []int
}

const maxSteps, maxDepth, maxTicks = 48, 5, 4

func generate(seed uint64, simulated bool) *program {
	r := rand.New(rand.NewPCG(seed, 0))
	p := &program{
		seed: seed, simulated: simulated, unruly: r.IntN(4) == 0 || !simulated, networked: r.IntN(4) == 0,
		driver: driver(r.IntN(len(drivers))), ending: ending(r.IntN(len(endings))),
		lifetime: r.IntN(40), turns: r.IntN(12), capacity: 1 + r.IntN(2),
	}
	if p.ending == closeFromOutside && !p.unruly {
		p.ending = closeInCallback
	}
	// Each program leaves some kinds out and favours others, or rare kinds would seldom meet.
	g := generator{program: p, Rand: r, kinds: kinds, weights: make([]int, len(kinds))}
	for i, k := range kinds {
		g.weights[i] = k.weight * []int{0, 1, 1, 4}[r.IntN(4)]
	}
	p.main = g.block(position{inTask, true, 0}, 3+r.IntN(6))
	return p
}

func (g generator) block(at position, length int) *block {
	b := &block{id: len(g.blocks)}
	g.blocks, g.position = append(g.blocks, b), at
	for ; length > 0 && len(g.steps) < maxSteps; length-- {
		k := g.pick()
		if k == nil {
			break
		}
		s := &step{id: len(g.steps), kind: k, at: at.place, ticks: g.IntN(maxTicks), extras: g.IntN(1 << 16)}
		s.stubborn = g.IntN(2) == 0 || at.depth == 0 && length > 2 // or most programs would end early
		s.variant, s.failure.step = g.IntN(max(len(k.variants), 1)), s.id
		g.steps = append(g.steps, s)
		b.steps = append(b.steps, s)
		if k.blocks != nil {
			k.blocks(g, s)
		}
	}
	return b
}

func (g generator) pick() (picked *kind) {
	total := 0
	for i, k := range g.kinds {
		if g.weights[i] == 0 || k.places&g.place == 0 || k.blocks != nil && g.depth >= maxDepth ||
			k.allowed != nil && !k.allowed(g.program, g.position) {
			continue
		}
		total += g.weights[i]
		if g.IntN(total) < g.weights[i] {
			picked = k
		}
	}
	return picked
}

// add gives s a block that runs elsewhere.
func (g generator) add(s *step, at place, recovered bool) {
	s.blocks = append(s.blocks, g.block(position{at, recovered, g.depth + 1}, g.IntN(4)))
}

// inline gives s a block that runs where s does.
func inline(g generator, s *step) { g.add(s, g.place, g.recovered) }

func oneTask(g generator, s *step) { g.add(s, inTask, true) }

func someTasks(g generator, s *step) {
	for range 1 + g.IntN(3) {
		oneTask(g, s)
	}
}

func (p *program) duration(ticks int) time.Duration {
	if p.simulated {
		return time.Duration(ticks) * time.Millisecond
	}
	return time.Duration(ticks) * 200 * time.Microsecond
}

// String lists the program, with a star at each step that ran.
func (p *program) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "driver: %s (%d turns); ending: %s after %d ticks; capacity: %d; unruly: %t\n",
		drivers[p.driver], p.turns, endings[p.ending], p.lifetime, p.capacity, p.unruly)
	p.main.list(&out, "")
	return out.String()
}

func (b *block) list(out *strings.Builder, indent string) {
	fmt.Fprintf(out, "%sblock %d\n", indent, b.id)
	for _, s := range b.steps {
		mark := map[bool]string{true: "*", false: " "}[s.ran.Load()]
		fmt.Fprintf(out, "%s %s step %d: %s ticks=%d extras=%#x stubborn=%t\n", indent, mark, s.id, s.name(), s.ticks, s.extras, s.stubborn)
		for _, inner := range s.blocks {
			inner.list(out, indent+"     ")
		}
	}
}
