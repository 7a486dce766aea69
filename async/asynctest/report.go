package asynctest

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/errs"
)

// How much a report lists.
const (
	maxDepartures = 30
	maxOthers     = 5
)

// report is what is known about a failed run.
type report struct {
	run         *run
	told        bool   // Ginkgo has a failure of one of the runs
	limit       string // what ended the shrinking, unless shrunk is minimal
	shrunk      *run   // the run with the fewest departures that fails in the same way
	minimal     bool   // no single departure can be taken from shrunk
	diverged    *run   // a run that should have failed in the same way, and did not
	interrupted bool   // one of the further runs failed the test directly
}

// text is err's message without the name of the call, which the headline has. Each of joined errors may start with it.
func (r *run) text(err error) string {
	return strings.ReplaceAll("\n"+introspect.ErrorText(err), "\n"+r.op+": ", "\n")[1:]
}

// summary is the failure in one line.
func (r *run) summary() string {
	if a := assertionOf(r); a != nil {
		return "an assertion failed at " + a.Place()
	}
	return firstLine(r.text(r.failure))
}

func headline(r *run) string {
	if !r.seed.set {
		return r.op + " failed:"
	}
	return fmt.Sprintf("%s failed on seed %d:", r.op, r.seed.n)
}

func directFailure(r *run) string {
	if !r.returned {
		return "a task ended the test, by t.Fatal or another runtime.Goexit"
	}
	return "a task failed the test; see its own message"
}

func replayLine(r *run) string {
	if !r.seed.set && r.unrepeatable {
		return "The run had no seed."
	}
	if !r.seed.set {
		return "The run had no seed: it took the default order, and will again."
	}
	return fmt.Sprintf("Replay it with %s=%d", seedVariable, r.seed.n)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// indented keeps text of the user's from passing for a line of the report.
func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func (rep *report) String() string {
	r := rep.run
	var b strings.Builder
	rep.writeFailure(&b)
	for _, err := range r.others[:min(len(r.others), maxOthers)] {
		if r.unrepeatable {
			b.WriteString("The second run also met:\n" + indented(r.text(err)))
		} else {
			b.WriteString("The error handler also got:\n" + indented(r.text(err)))
		}
	}
	if r.stuck != nil {
		b.WriteString("After that, the run could not end:\n" + indented(r.text(r.stuck)))
	}
	if r.stacks != "" {
		b.WriteString("Goroutines:\n" + indented(r.stacks))
	}
	switch {
	case r.spec != nil && !r.seed.set: // Most specs have no seed, and their readers expect none.
	case r.seed.set && r.seedsGoroutines():
		b.WriteString(r.seededReplayLines() + "\n")
	case !r.lines && rep.diverged == nil:
		b.WriteString(replayLine(r) + ", which adds the line of each step\n")
	default:
		b.WriteString(replayLine(r) + "\n")
	}
	if r.seed.set && r.leavesOrderToGo() {
		b.WriteString("The seed belongs to plain go test, where Go orders the goroutines. It replays unless the failure depends on that order.\n")
	}
	if r.unseeded != "" {
		b.WriteString(r.unseeded + "\n")
	}
	if r.direct && r.returned && r.seed.set && r.watchTest {
		b.WriteString("To have it shrunk, use t.Fatal or return an error: after a t.Error, no further run can tell that it fails.\n")
	}
	lines := rarest(linesOf(rep.needed()), maxDepartures)
	rep.writeSteps(&b, lines)
	rep.writeCause(&b, lines)
	return strings.TrimSuffix(b.String(), "\n")
}

func (rep *report) writeFailure(b *strings.Builder) {
	r := rep.run
	a := assertionOf(rep.shown())
	if a != nil && !r.seed.set {
		b.WriteString(strings.TrimSpace(a.Message) + "\n")
		return
	}
	b.WriteString(headline(r) + "\n")
	told, _ := errors.AsType[*toldFailure](r.failure)
	if r.direct {
		b.WriteString(indented(directFailure(r)))
	}
	switch {
	case a != nil:
		b.WriteString(indented(a.Message))
	case r.failure != nil && (told == nil || !r.direct):
		b.WriteString(indented(r.text(r.failure)))
	}
	if told != nil && rep.shrunk != nil && (told.goexit || rep.shrunk != r) {
		b.WriteString(told.caveat())
	}
}

// shown returns the run whose steps the report has.
func (rep *report) shown() *run {
	if rep.shrunk != nil {
		return rep.shrunk
	}
	return rep.run
}

func (rep *report) needed() []departure {
	if rep.shrunk == nil {
		return nil
	}
	return rep.shrunk.described
}

func (rep *report) writeSteps(b *strings.Builder, lines []line) {
	r := rep.shown()
	reads := func(of *run) string { return goroutineNumber.ReplaceAllString(firstLine(r.text(of.failure)), "") }
	if text := r.text(r.failure); assertionOf(r) == nil && reads(r) != reads(rep.run) {
		b.WriteString("With only the departures that it needs, as in the steps below, the failure reads:\n" + indented(firstLine(text)))
	}
	var marks []int
	for _, l := range lines {
		marks = append(marks, l[0].mark)
	}
	if steps := r.steps.around(marks); len(steps) > 0 {
		b.WriteString("Steps around the departures:\n")
		writeSteps(b, steps)
	}
	if steps := r.steps.last(); len(steps) > 0 {
		b.WriteString("Last steps:\n")
		writeSteps(b, steps)
	}
}

func writeSteps(w io.Writer, steps []step) {
	timeWidth, nameWidth := 0, 0
	for _, s := range steps {
		timeWidth = max(timeWidth, utf8.RuneCountInString(s.at.String()))
		nameWidth = max(nameWidth, min(utf8.RuneCountInString(s.who()), 40))
	}
	for i, s := range steps {
		if i > 0 && s.n > steps[i-1].n+1 {
			fmt.Fprintf(w, "  %*s\n", timeWidth, "...")
		}
		fmt.Fprintf(w, "  %*v  %-*s  %v\n", timeWidth, s.at, nameWidth, s.who(), s)
	}
}

func (rep *report) writeCause(b *strings.Builder, lines []line) {
	switch r := rep.shrunk; {
	case rep.interrupted:
		b.WriteString("Not shrunk: one of the further runs that this takes failed the test directly.\n")
	case rep.diverged != nil:
		fmt.Fprintf(b, "Something does not replay: run again, the seed %s.\n", describeDivergence(rep.run, rep.diverged))
		b.WriteString(rep.run.replayAdvice() + " asynctest.CheckReplay names the step.\n")
	case r == nil:
	case len(r.taken) == 0:
		b.WriteString("It needs no departure from the default order. Look for a plain bug, or for state that is read before an await and written after it.\n")
	default:
		if rep.minimal {
			fmt.Fprintf(b, "Departures from the default order that it needs (%d of the seed's %d):\n", len(r.taken), len(rep.run.taken))
		} else {
			fmt.Fprintf(b, "Departures from the default order, which %v did not shrink to the fewest (%d of the seed's %d):\n",
				rep.limit, len(r.taken), len(rep.run.taken))
		}
		more := len(r.taken)
		for _, l := range lines {
			b.WriteString(indented(l.String()))
			more -= len(l)
		}
		if more > 0 {
			fmt.Fprintf(b, "  and %d more\n", more)
		}
	}
}

func describeDivergence(first, again *run) string {
	switch {
	case again.failure == nil:
		return "passed"
	case bugOf(first).resembles(again):
		return "took other steps to the same failure"
	}
	return "failed differently (" + errs.Printable(again.summary()) + ")"
}
