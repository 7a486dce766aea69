package bubble

import (
	"errors"
	"runtime"
	"slices"
	"testing/synctest"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
)

// This file is the library's side of the runtime that cmd/aiotest builds. Without that runtime it does nothing.

// patch is nil unless aiotest has added this method to the runtime.
var patch, _ = any(new(runtime.Frames)).(interface{ AioPatch() any })

// Seeded reports whether the runtime is aiotest's, in which a seed orders goroutines.
func Seeded() bool { return patch != nil }

var errOtherPatch = errors.New("asynctest.Goroutines: this aiotest is from another version of aio than the library; " +
	"run it as go tool aiotest, which takes both from go.mod")

// scheduler is the runtime's side of one run. The patch documents its methods, and the two structs.
type scheduler interface {
	Version1()
	Begin(seed uint64, classify func(pc uintptr) uint32, lastWords string)
	Start(settings)
	End()
	Next() (record, bool)
	Status() (beats uint64, waiting, disturbed bool)
	Release()
	SetLoopTimer(at int64)
	HeldFor() int64
	StopDelays()
	Deadlocked() bool
}

type settings = struct {
	Rates    [len(kinds)]uint32
	Only     []uint64
	Log      uint8
	MaxDelay int64
	Delay    func(bits uint64, now, gap int64) int64
}

type record = struct {
	Kind          uint8
	Key           uint64
	Where         string
	Value, Of     int64
	Now           int64
	Stack, Origin [32]uintptr
	Entry         uintptr
}

// The kinds of departure that the runtime takes, as it numbers them.
const (
	preemptKind = iota
	orderKind
	selectKind
	delayKind
)

// kinds only tell departures apart, for shrinking. They are never enabled: the runtime chooses, by the finer rates below.
var kinds = [...]*choice.Kind{
	preemptKind: choice.NewOptInKind("preempted goroutine", choice.Always),
	orderKind:   choice.NewOptInKind("order of goroutines", choice.Always),
	selectKind:  choice.NewOptInKind("case of a select statement", choice.Always),
	delayKind:   choice.NewOptInKind("slow goroutine", choice.Always),
}

// oneIn lists, for each kind, the chances of which a seed picks one. Zero is never. A small program needs high chances, and
// one that has thousands of points gets nowhere unless they are low.
var oneIn = [len(kinds)][]uint32{
	preemptKind: {0, 512, 64, 16, 8, 8, 4, 2},
	orderKind:   {0, 0, 64, 16, 8, 4, 2, 2},
	selectKind:  {0, 16, 4, 2, 2, 2},
	delayKind:   {0, 4096, 256, 32, 16, 8, 8, 4},
}

// Detail is how much a run tells of the departures that the runtime takes.
type Detail uint8

// The details, as the runtime numbers them.
const (
	NoDepartures Detail = iota
	WithoutLines
	WithLines
)

// Schedule is how aiotest's runtime is to order the goroutines of a run.
type Schedule struct {
	Seed      uint64
	Only      map[choice.Point]bool // if not nil, the departures that may be taken
	Detail    Detail
	LastWords string // what the runtime prints if a goroutine kills the process
	// Impatient is for a program that has kept goroutines from their turn before, and is likely to again.
	Impatient bool
}

// newScheduler returns nil for an ordinary runtime.
func newScheduler() (scheduler, error) {
	if !Seeded() {
		return nil, nil
	}
	s, ok := patch.AioPatch().(scheduler)
	if !ok {
		return nil, errOtherPatch
	}
	warmSites()
	return s, nil
}

// startSchedule lets the seed depart from the default order of goroutines.
func (b *Bubble) startSchedule(s *sim.Simulation) {
	set := settings{Log: uint8(b.schedule.Detail), MaxDelay: int64(s.Delays.Limit())}
	length := s.Delays.ForGoroutines()
	set.Delay = func(bits uint64, now, gap int64) int64 {
		return int64(length(bits, time.Duration(now), time.Duration(gap)))
	}
	for kind, chances := range oneIn {
		n := chances[s.Choices.Draw(choice.Stream(0, "rates of goroutines"), uint64(kind))%uint64(len(chances))]
		if n > 0 && s.Choices.Seeded() && (kind != delayKind || length != nil) {
			set.Rates[kind] = 1 << 16 / n
		}
	}
	if b.schedule.Only != nil {
		set.Only = []uint64{}
		for p := range b.schedule.Only {
			if slices.Contains(kinds[:], p.Kind) {
				set.Only = append(set.Only, p.Stream)
			}
		}
		slices.Sort(set.Only)
	}
	b.scheduler.Start(set)
}

// settleSchedule is settle for aiotest's runtime, less its checkpoints.
func (b *Bubble) settleSchedule(s *sim.Simulation) {
	at, _ := s.Core.NextTimer()
	b.scheduler.SetLoopTimer(int64(at))
	synctest.Wait()
	if l := b.loop.Load(); l != nil && l.Phase() != sched.PhaseOpen {
		b.stopDelays()
	}
}

// stopDelays ends the delays of goroutines, as closing the loop does those of tasks. Every goroutine is blocked.
func (b *Bubble) stopDelays() {
	if b.scheduler != nil && !b.delaysStopped {
		b.delaysStopped = true
		b.scheduler.StopDelays()
		synctest.Wait()
	}
}

// collectDepartures tells the simulation of those that the runtime has taken since the last call.
func (b *Bubble) collectDepartures() {
	s := b.sim.Load()
	if b.scheduler == nil || s == nil || b.schedule.Detail == NoDepartures {
		return
	}
	for r, ok := b.scheduler.Next(); ok; r, ok = b.scheduler.Next() {
		s.Choices.Take(choice.Departure{Point: choice.Point{Kind: kinds[r.Kind], Stream: r.Key}, Value: 1, Subject: &Departure{r}})
	}
}

// tokenTicker returns when the watchdog is to call watchToken. That is never on an ordinary runtime.
func (b *Bubble) tokenTicker() <-chan time.Time {
	switch {
	case b.scheduler == nil:
		return nil
	case b.schedule.Impatient:
		return time.Tick(time.Millisecond)
	}
	return time.Tick(time.Second / ticksPerSecond)
}

// watchToken is the watchdog's look at who has the token. A goroutine that spins on an atomic, or waits on a real pipe,
// keeps it from the very goroutine that could end that. So the run goes on without.
func (b *Bubble) watchToken(token *standstill) {
	if beats, waiting, _ := b.scheduler.Status(); token.tick(beats) >= tokenLimit && waiting {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.outcome.Released = true
		b.scheduler.Release()
	}
}

// endSchedule concludes the runtime's side of a run that has ended or been abandoned.
func (b *Bubble) endSchedule() {
	if b.scheduler == nil {
		return
	}
	_, _, disturbed := b.scheduler.Status()
	b.scheduler.Release()
	b.collectDepartures()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcome.Disturbed = disturbed
}
