package asynctest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aio/aio/internal/sim/choice"
)

const (
	// shrinkLimit is the real time after which shrinking starts no more runs.
	shrinkLimit = 10 * time.Second
	// bubbleTries is how often a run with goroutines gets to show its failure again, since their order is not the seed's.
	bubbleTries = 3
	// maxFatals is how often shrinking lets t.Fatal log its message.
	maxFatals = 20
)

// explain runs a failed seed again for its lines, and then shrinks it.
func (p *program) explain(rep *report) {
	p.t.Helper()
	rep.told, rep.limit = rep.run.told, shrinkLimit.String()
	if p.t.Failed() {
		p.watchTest = false
	}
	s := shrinker{rep: rep, bug: bugOf(rep.run)}
	again, ok := s.repeat(plan{lines: true})
	if ok && (p.bubbleTest != nil || again.steps.taskSteps == rep.run.steps.taskSteps) {
		rep.run, s.bug = again, bugOf(again)
		s.shrink()
	} else if p.cutShort() == nil {
		rep.diverged = again
	}
}

// shrinker takes departures away from a failed run for as long as it shows the same bug.
type shrinker struct {
	rep    *report
	bug    *bug
	until  time.Time
	kept   []choice.Point
	fatals int  // how many further runs have ended in t.Fatal
	shown  *run // the last run with lines that has failed with just the departures in kept, or nil
}

func (s *shrinker) rerun(pl plan) *run {
	pl.seed, pl.record = s.rep.run.seed, true
	r := s.rep.run.execute(pl)
	s.rep.told = s.rep.told || r.told
	if !r.returned {
		s.fatals++
	}
	// Once a run has failed by t.Fatal, it does no more harm that others do.
	s.rep.interrupted = s.rep.interrupted || s.rep.run.returned && (r.direct || !r.returned)
	return r
}

// repeat runs what has failed before, and reports whether it has failed in the same words.
func (s *shrinker) repeat(pl plan) (*run, bool) {
	for try := 1; ; try++ {
		r := s.rerun(pl)
		same := s.bug.resembles(r)
		if same || r.bubbleTest == nil || try == bubbleTries || r.direct {
			return r, same
		}
	}
}

// shrink goes on until a whole pass changes nothing: taking one departure away can make an earlier one needless.
func (s *shrinker) shrink() {
	s.shown, s.kept, s.until = s.rep.run, s.rep.run.taken, time.Now().Add(shrinkLimit)
	if len(s.kept) == 0 {
		s.rep.shrunk, s.rep.minimal = s.rep.run, true
		return
	}
	s.tryWithout(s.kept)
	minimal := false
	for !minimal && s.mayGoOn() {
		kept, amounts := len(s.kept), s.bug.amounts
		s.pass()
		minimal = len(s.kept) == kept && s.bug.amounts == amounts && s.mayGoOn()
	}
	if s.rep.interrupted {
		return
	}
	if s.shown == nil {
		r, same := s.repeat(plan{lines: true, only: setOf(s.kept)})
		switch {
		case same:
			s.shown = r
		case r.cutShort() != nil:
			s.shown, s.kept, minimal = s.rep.run, s.rep.run.taken, false
		default:
			s.rep.diverged = r
			return
		}
	}
	s.rep.shrunk, s.rep.minimal = s.shown, minimal || len(s.kept) == 0
}

// pass tries the run without each kind of departure, and then without ever smaller stretches of each. The rarest kinds get
// their turn first: those are the faults, which tell the most, and time may run out.
func (s *shrinker) pass() {
	kinds := s.kindsByCount()
	for _, kind := range slices.Backward(kinds) {
		s.tryWithout(s.keptOf(kind))
	}
	for _, kind := range kinds {
		for size := len(s.keptOf(kind)) / 2; size > 0; size = min(size/2, len(s.keptOf(kind))) {
			s.dropStretches(kind, size)
		}
	}
}

// dropStretches goes from the end, since leaving out a late departure does not disturb the ones before it.
func (s *shrinker) dropStretches(kind *choice.Kind, size int) {
	points := s.keptOf(kind)
	for end := len(points); end > 0 && s.mayGoOn(); end = min(end-size, len(points)) {
		if s.tryWithout(points[max(end-size, 0):end]) {
			points = s.keptOf(kind)
		}
	}
}

// tryWithout drops points if the bug shows without them, and reports whether it did.
func (s *shrinker) tryWithout(points []choice.Point) bool {
	if len(points) == 0 || !s.mayGoOn() {
		return false
	}
	only := setOf(s.kept)
	for _, p := range points {
		delete(only, p)
	}
	r := s.rerun(plan{only: only})
	if !s.bug.shownBy(r) {
		return false
	}
	if !r.leavesOrderToGo() && r.unseeded == "" {
		s.shown = nil
	} else {
		// The order of goroutines may have caused that failure, and may never do so again. So it must show twice in a row.
		r = s.rerun(plan{lines: true, only: only})
		if !s.bug.shownBy(r) {
			return false
		}
		s.shown = r
	}
	s.kept = r.taken // This also leaves out those that the run no longer comes to.
	return true
}

func (s *shrinker) keptOf(kind *choice.Kind) []choice.Point {
	return slices.DeleteFunc(slices.Clone(s.kept), func(p choice.Point) bool { return p.Kind != kind })
}

// kindsByCount returns the kinds of the departures that are kept, the rarest first.
func (s *shrinker) kindsByCount() (kinds []*choice.Kind) {
	count := map[*choice.Kind]int{}
	for _, p := range s.kept {
		if count[p.Kind] == 0 {
			kinds = append(kinds, p.Kind)
		}
		count[p.Kind]++
	}
	slices.SortStableFunc(kinds, func(a, b *choice.Kind) int { return cmp.Compare(count[a], count[b]) })
	return kinds
}

func (s *shrinker) mayGoOn() bool {
	switch {
	case s.fatals >= maxFatals:
		s.rep.limit = fmt.Sprintf("%d runs that each log the failure", maxFatals)
	case s.rep.run.cutShort() != nil:
		s.rep.limit = "the time until the test was cut short"
	default:
		return !s.rep.interrupted && time.Now().Before(s.until)
	}
	return false
}

func setOf(points []choice.Point) map[choice.Point]bool {
	set := make(map[choice.Point]bool, len(points))
	for _, p := range points {
		set[p] = true
	}
	return set
}
