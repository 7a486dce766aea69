package asynctest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CheckReplay runs each seed twice, and fails at the first step that differs. Without it a program that depends on
// something outside the seed, such as math/rand, passes in silence, and a failure that it meets one day does not replay.
// It also makes Run call its function twice.
func CheckReplay() Option { return Option{checkReplay{}} }

type checkReplay struct{}

func (checkReplay) apply(p *program) error {
	p.checkReplay = true
	return nil
}

// compare fails again if it has taken other steps than first, which passed, or has come to another end.
func compare(first, again *run) {
	a, b := taskSteps(first), taskSteps(again)
	n := 0
	for n < min(len(a), len(b)) && a[n].equals(b[n]) {
		n++
	}
	if n == len(a) && n == len(b) && again.failure == nil {
		return
	}
	if again.failure != nil {
		again.others = slices.Insert(again.others, 0, again.failure)
	}
	again.failure, again.unrepeatable = errors.New(describeDifference(a, b, n)), true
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
	text.WriteString("Likely causes: math/rand or crypto/rand (use async.Rand), time.Now (use async.Now), the order of a map\n" +
		"(sort its keys), state kept between runs, or goroutines that race with each other.")
	return text.String()
}
