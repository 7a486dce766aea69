package asynctest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aio/aio/internal/choice"
	"github.com/aio/aio/internal/errs"
)

// shrinkLimit is the real time after which shrinking starts no more runs.
const shrinkLimit = 10 * time.Second

// explain runs a failed seed again for its lines, and then shrinks it.
func (p *program) explain(rep *report) {
	p.t.Helper()
	defer func() {
		if !rep.explained { // runtime.Goexit
			rep.interrupted = true
			p.t.Logf("%s", rep)
		}
	}()
	s := shrinker{rep: rep, want: signature(rep.run.failure)}
	if again := s.rerun(plan{lines: true}); !s.matches(again) || again.steps.count != rep.run.steps.count {
		rep.diverged = again
	} else {
		rep.run = again
		s.shrink()
	}
	rep.explained = true
}

// shrinker takes departures away from a failed run for as long as it fails in the same way.
type shrinker struct {
	rep   *report
	want  string
	until time.Time
	kept  []choice.Point
}

func (s *shrinker) rerun(pl plan) *run {
	pl.seed, pl.record = s.rep.run.seed, true
	r := &run{program: s.rep.run.program, plan: pl}
	r.execute()
	s.rep.interrupted = s.rep.interrupted || r.direct
	return r
}

func (s *shrinker) matches(r *run) bool {
	return r.failure != nil && !r.direct && signature(r.failure) == s.want
}

// shrink drops ever smaller stretches, and then single departures until a whole pass drops none: taking one away can
// make an earlier one needless.
func (s *shrinker) shrink() {
	s.kept, s.until = s.rep.run.taken, time.Now().Add(shrinkLimit)
	minimal := false
	for size := len(s.kept); !minimal && s.mayGoOn(); size = min(size/2, len(s.kept)) {
		before := len(s.kept)
		finished := s.dropStretches(max(size, 1))
		minimal = finished && size <= 1 && len(s.kept) == before
	}
	if s.rep.interrupted {
		return
	}
	if r := s.rerun(plan{lines: len(s.kept) > 0, only: setOf(s.kept)}); s.matches(r) {
		s.rep.shrunk, s.rep.minimal = r, minimal
	} else {
		s.rep.diverged = r
	}
}

// dropStretches tries the run without each stretch of size departures, and reports whether it got through them all. It
// goes from the end, since leaving out a late departure does not disturb the ones before it.
func (s *shrinker) dropStretches(size int) bool {
	for end := len(s.kept); end > 0; end = min(end-size, len(s.kept)) {
		if !s.mayGoOn() {
			return false
		}
		if r := s.rerun(plan{only: setOf(s.kept[:max(end-size, 0)], s.kept[end:])}); s.matches(r) {
			s.kept = r.taken // without those that the run no longer comes to
		}
	}
	return true
}

func (s *shrinker) mayGoOn() bool { return !s.rep.interrupted && time.Now().Before(s.until) }

func setOf(lists ...[]choice.Point) map[choice.Point]bool {
	set := map[choice.Point]bool{}
	for _, p := range slices.Concat(lists...) {
		set[p] = true
	}
	return set
}

// incidental matches what differs between two sightings of one bug: amounts, times, addresses, and the lines that only
// some runs record.
var incidental = regexp.MustCompile(`(?m) at .+\.go:\d+$|0x[0-9a-f]+|(-?\d[\d.]*(ns|µs|ms|s|m|h)?)+`)

// signature is equal for failures that count as the same.
func signature(failure error) string {
	if errors.Is(failure, errMaxSteps) {
		return errMaxSteps.Error() // where the limit finds each task is chance
	}
	if p, ok := errors.AsType[*errs.PanicError](failure); ok {
		failure = fmt.Errorf("panic: %v", p.Value)
	}
	lines := strings.Split(incidental.ReplaceAllString(fmt.Sprint(failure), ""), "\n")
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}
