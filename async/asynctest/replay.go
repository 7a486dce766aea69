package asynctest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CheckReplay runs each seed twice, and fails at the first step that differs. Without it a program that depends on
// something outside the seed, such as math/rand, passes in silence, and a failure that it meets one day does not replay.
// It also makes Run call its function twice. Under aiotest, two runs that differ are followed by a third, which counts in
// place of the first: a library may have filled a cache in that.
func CheckReplay() Option { return Option{checkReplay{}} }

type checkReplay struct{}

func (checkReplay) apply(p *program) error {
	p.checkReplay = true
	return nil
}

// repeat runs first's plan again, and returns that run. first has passed. The new run fails if it takes other steps, or comes
// to another end.
func (p *program) repeat(first *run) *run {
	again := p.execute(first.plan)
	if p.seedsGoroutines() && !again.failed() && again.returned && difference(first, again) != "" {
		first, again = again, p.execute(first.plan)
	}
	if !again.returned || again.direct || again.costly || errors.Is(again.failure, errCutShort) {
		return again
	}
	if text := difference(first, again); text != "" {
		if again.failure != nil {
			again.others = slices.Insert(again.others, 0, again.failure)
		}
		again.failure, again.unrepeatable = errors.New(text), true
	}
	return again
}

// difference says how again differs from first, which passed. It is empty if there is no difference.
func difference(first, again *run) string {
	a, b := taskSteps(first), taskSteps(again)
	n := 0
	for n < min(len(a), len(b)) && a[n].equals(b[n]) {
		n++
	}
	switch {
	case n < len(a) || n < len(b) || again.failure != nil:
		return describeDifference(a, b, n) + again.replayAdvice()
	case again.unseeded != "":
		return "the run does not replay: the order of its goroutines was not the seed's"
	}
	return ""
}

func taskSteps(r *run) []step {
	return slices.DeleteFunc(slices.Clone(r.steps.kept), func(s step) bool { return s.task == nil })
}

func (s step) equals(o step) bool {
	return s.at == o.at && s.task.ID() == o.task.ID() && s.task.Name() == o.task.Name() && s.task.Origin() == o.task.Origin() &&
		s.op == o.op && s.yielded == o.yielded && (s.err == nil) == (o.err == nil) && s.site.SameLine(o.site)
}

// describeDifference is for two runs that agree in their first n steps.
func describeDifference(a, b []step, n int) string {
	show := func(steps []step, n int) string {
		if n >= len(steps) {
			return "no further step"
		}
		return fmt.Sprintf("at %v, %s %v", steps[n].at, steps[n].who(), steps[n])
	}
	var text strings.Builder
	if n == len(a) && n == len(b) {
		text.WriteString("the run does not replay: it passed once, and then failed after the same steps\n")
	} else {
		fmt.Fprintf(&text, "the run does not replay: step %d differs\n  first run:  %s\n  second run: %s\n", n+1, show(a, n), show(b, n))
	}
	if n < min(len(a), len(b)) {
		for before, s := range slices.Backward(b[:n]) {
			if s.task == b[n].task {
				fmt.Fprintf(&text, "  before it:  %s\n", show(b, before))
				break
			}
		}
	}
	return text.String()
}
