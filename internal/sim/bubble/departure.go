package bubble

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
)

// Departure is the subject of a choice.Departure that aiotest's runtime has taken. The simulation hears of it only once
// the goroutines have blocked again.
type Departure struct{ record record }

// frontPlace is the runtime's number for the head of the queue of ready goroutines.
const frontPlace = 2

// At returns when d was taken, on the loop's clock.
func (d *Departure) At() time.Duration { return time.Duration(d.record.Now) }

// String says what happened. It needs a run WithLines.
func (d *Departure) String() string {
	r := &d.record
	var what string
	switch {
	case r.Kind == preemptKind:
		what = "was preempted " + r.Where
	case r.Kind == delayKind:
		what = fmt.Sprintf("was held up for %v %s", time.Duration(r.Value), r.Where)
	case r.Kind == selectKind:
		what = fmt.Sprintf("took ready case %d of %d in a select", r.Value, r.Of)
	case r.Value == frontPlace:
		what = "ran ahead of the others " + r.Where
	default:
		what = "ran behind the others " + r.Where
	}
	if line := innermostLine(r.Stack[:]); line != "" {
		what += " at " + line
	}
	return d.who() + " " + what
}

// who names the goroutine by where it was started. Its number differs from run to run.
func (d *Departure) who() string {
	r := &d.record
	var outermost uintptr // the start of the outermost of the user's functions
	for frame := range namedFrames(r.Stack[:]...) {
		if onLoop(frame.Function) {
			return "a task or callback"
		}
		if callsite.IsUsers(frame.File) {
			outermost = frame.Entry
		}
	}
	var starter runtime.Frame
	for starter = range namedFrames(r.Origin[:]...) {
		break
	}
	_, standard := callsite.StandardPackage(starter.File)
	var line string
	switch {
	case starter.File != "" && callsite.IsUsers(starter.File): // a go statement, or WaitGroup.Go
		line = innermostLine(r.Origin[:])
	case callsite.Recorded(r.Entry+1).At() != "": // time.AfterFunc or context.AfterFunc
		line = innermostLine([]uintptr{r.Entry + 1})
	case starter.File != "" && standard:
		line = lineOf(starter)
	case outermost != 0: // async.ToGoroutine
		line = innermostLine([]uintptr{outermost + 1})
	default:
		line = innermostLine([]uintptr{r.Entry + 1})
	}
	if line == "" {
		return "a goroutine that aio started"
	}
	line, _, _ = strings.Cut(line, " from ") // The caller of the function that started it would only confuse.
	return "the goroutine started at " + line
}

// innermostLine returns the user's line in a stack or, if it has none, that of the standard library.
func innermostLine(pcs []uintptr) string {
	if line := callsite.Recorded(pcs...).Qualified(); line != "" {
		return line
	}
	for frame := range namedFrames(pcs...) {
		if _, standard := callsite.StandardPackage(frame.File); standard {
			return lineOf(frame)
		}
	}
	return ""
}

func lineOf(frame runtime.Frame) string {
	return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line)
}

// onLoop reports whether function is one of those that a task's step or a callback runs under.
func onLoop(function string) bool {
	return slices.ContainsFunc(loopMethods, func(m callsite.Method) bool { return string(m) == function+"(" })
}

var loopMethods = sched.StackMethods()
