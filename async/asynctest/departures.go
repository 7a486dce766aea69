package asynctest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/bubble"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/hooks"
)

const (
	// maxDescribed bounds the departures of one kind that a run describes, unless it is traced.
	maxDescribed = 1000
	// minMerged is how many departures that are alike make one line.
	minMerged = 3
	maxSites  = 3 // in such a line
)

// departure is a choice.Departure in words.
type departure struct {
	kind *choice.Kind
	text string
	when string // what a list adds to text; in the steps the time has a column
	at   time.Duration
	mark int // its place among the steps

	// These are set if it holds up a task.
	task   *sched.Task
	site   *callsite.Site
	length time.Duration
}

// describe must be called as d is taken: a task's line is on the stack only then.
func describe(l *sched.Loop, d choice.Departure) departure {
	out := departure{kind: d.Kind}
	if s, ok := d.Subject.(*bubble.Departure); ok {
		out.at = s.At()
	} else {
		out.at = l.Elapsed()
	}
	at := out.at
	if at > time.Second {
		at = at.Round(time.Millisecond)
	}
	switch s := d.Subject.(type) {
	case *bubble.Departure:
		out.text, out.when = s.String(), ", at "+at.String()
	case choice.Description:
		out.text, out.when = errs.Printable(s(d.Value)), " at "+at.String()
	case hooks.Act:
		out.text = s.Task.Label() + " " + errs.Printable(s.Describe(d.Value)) + callsite.Here().At()
	case hooks.Lag:
		out.describeLag(s)
	case hooks.Fault:
		caller := "a job, goroutine or callback"
		if s.Task != nil {
			caller = s.Task.Label()
		}
		out.text = fmt.Sprintf("%s met the fault %q%s", caller, s.Name, callsite.Here().At())
		out.when = ", at " + at.String()
	case hooks.Pause:
		out.describePause(s)
		out.when = ", at " + at.String()
	default:
		out.describeOrder(l, d)
	}
	return out
}

func (out *departure) describeLag(lag hooks.Lag) {
	op, site, _ := lag.Task.Waiting()
	where := "before it started"
	if op != "" {
		where = "in " + op + site.At()
	}
	out.text = fmt.Sprintf("other loops ran ahead of %s %s", lag.Task.Label(), where)
}

func (out *departure) describePause(p hooks.Pause) {
	op, site, _ := p.Task.Waiting()
	where := "after " + op
	switch {
	case p.Before != "":
		where, site = "before "+p.Before, callsite.Here()
	case op == "":
		where = "before it started"
	}
	out.task, out.site, out.length = p.Task, site, p.Length
	out.text = fmt.Sprintf("%s was held up for %v %s%s", p.Task.Label(), p.Length, where, site.At())
	if p.With != "" {
		out.text += ", with all of " + p.With
	}
}

// describeOrder is for the kinds that every seed has.
func (out *departure) describeOrder(l *sched.Loop, d choice.Departure) {
	subject := "the network"
	task, _ := d.Subject.(*sched.Task)
	if task != nil {
		subject = task.Label()
	} else if s, ok := d.Subject.(fmt.Stringer); ok {
		subject = errs.Printable(s.String())
	}
	switch d.Kind {
	case choice.Yield:
		out.task, out.site = task, callsite.Here()
		out.text = subject + " yielded" + out.site.At()
	case choice.Lateness:
		out.text = fmt.Sprintf("%s fired %v late", introspect.DescribeTimer(l, d.Subject), time.Duration(d.Value)*time.Microsecond)
	case choice.JobTime:
		out.text = "job " + subject + " finished while tasks were still ready"
	case choice.JobOrder:
		out.text = "job " + subject + " finished after a younger one"
	case choice.IOTime:
		out.text = "I/O on " + subject + " completed late"
	default:
		out.text = "bytes on " + subject + " arrived in pieces"
	}
}

// line is the departures that a report lists as one: all that hold up one task, or that read the same.
type line []departure

// linesOf merges departures into lines, in the order of each line's first.
func linesOf(departures []departure) (lines []line) {
	key := func(d departure) any {
		if d.task != nil {
			return d.task
		}
		return d.text + d.when
	}
	alike := map[any]line{}
	for _, d := range departures {
		alike[key(d)] = append(alike[key(d)], d)
	}
	for _, d := range departures {
		switch all := alike[key(d)]; {
		case all == nil: // An earlier line has it.
		case len(all) < minMerged:
			lines = append(lines, line{d})
		default:
			lines = append(lines, all)
			delete(alike, key(d))
		}
	}
	return lines
}

// rarest returns at most limit lines, in their order. It prefers those of the rarest kinds, so that a few faults are not
// lost among many late timers.
func rarest(lines []line, limit int) (kept []line) {
	count, order := map[*choice.Kind]int{}, make([]int, len(lines))
	for i, l := range lines {
		count[l[0].kind] += len(l)
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(count[lines[a][0].kind], count[lines[b][0].kind]) })
	for _, i := range slices.Sorted(slices.Values(order[:min(len(order), limit)])) {
		kept = append(kept, lines[i])
	}
	return kept
}

func (l line) String() string {
	first := l[0]
	switch {
	case len(l) == 1:
		return first.text + first.when
	case first.task == nil:
		return fmt.Sprintf("%s%s, %d times", first.text, first.when, len(l))
	}
	var sites []string
	var total time.Duration
	for _, d := range l {
		total += d.length
		if site := d.site.Qualified(); site != "" && !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	text := fmt.Sprintf("%s yielded %d times", first.task.Label(), len(l))
	if total > 0 {
		text = fmt.Sprintf("%s was held up %d times, for %v in all", first.task.Label(), len(l), total)
	}
	if len(sites) > maxSites {
		sites = append(sites[:maxSites], "and elsewhere")
	}
	if len(sites) > 0 {
		text += ", at " + strings.Join(sites, ", ")
	}
	return text
}
