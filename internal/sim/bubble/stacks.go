package bubble

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/aio/aio/internal/debug/callsite"
)

// How much a report shows.
const (
	maxStacks = 20
	maxFrames = 16
)

// header matches the first line of the stack trace of a goroutine in a bubble.
var header = regexp.MustCompile(`^goroutine (\d+) [^[\n]*\[([^,\n]+).*, synctest bubble (\d+)`)

// ownPrefix is how the name of each function of this package starts.
var ownPrefix = reflect.TypeFor[Bubble]().PkgPath() + "."

// currentBubble returns the number of the caller's bubble, or zero.
func currentBubble() uint64 {
	var buf [128]byte
	match := header.FindSubmatch(buf[:runtime.Stack(buf[:], false)])
	if match == nil {
		return 0
	}
	id, _ := strconv.ParseUint(string(match[3]), 10, 64)
	return id
}

// goroutine is a stack trace.
type goroutine struct {
	number uint64
	state  string  // as the runtime words it, such as "chan receive (durable)"
	frames []frame // innermost first; the last one is the go statement
}

type frame struct {
	function string // with no arguments
	file     string
	line     string
	internal bool // as callsite.Frame has it
}

func (f frame) compare(other frame) int {
	return cmp.Or(cmp.Compare(f.file, other.file), cmp.Compare(f.line, other.line))
}

type goroutines []goroutine

// goroutines returns those of the bubble, oldest first or, if Seeded, by their stacks. It stops the world.
func (b *Bubble) goroutines() (all goroutines) {
	id := strconv.FormatUint(b.id.Load(), 10)
	for stack := range callsite.TakeDump(callsite.MaxDumped).Stacks() {
		if match := header.FindSubmatch(stack); match != nil && string(match[3]) == id {
			number, _ := strconv.ParseUint(string(match[1]), 10, 64)
			all = append(all, goroutine{number, string(match[2]), parseFrames(stack)})
		}
	}
	slices.SortFunc(all, func(a, b goroutine) int { return cmp.Compare(a.number, b.number) })
	if Seeded() { // The numbers are not the seed's, and a failure shrinks only if it names the same goroutine each time.
		slices.SortStableFunc(all, func(a, b goroutine) int { return slices.CompareFunc(a.frames, b.frames, frame.compare) })
	}
	return all
}

func parseFrames(stack []byte) (frames []frame) {
	for f := range callsite.Frames(stack) {
		if colon := bytes.LastIndexByte(f.Place, ':'); colon >= 0 {
			frames = append(frames, frame{string(f.Function), string(f.Place[:colon]), string(f.Place[colon+1:]), f.Internal()})
		}
	}
	return frames
}

func (g goroutine) stateIs(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(g.state, prefix) })
}

// durable reports whether synctest counts g as blocked.
func (g goroutine) durable() bool { return strings.Contains(g.state, "(durable)") }

func (g goroutine) waitsForMutex() bool  { return g.stateIs("sync.Mutex", "sync.RWMutex") }
func (g goroutine) waitsForSystem() bool { return g.stateIs("IO wait", "syscall") }
func (g goroutine) waitsOutside() bool {
	return !g.durable() && g.stateIs("chan ", "select", "sync.WaitGroup")
}

// computes reports whether g may get on by itself. A system call usually does, and so does a wait for the collector.
func (g goroutine) computes() bool {
	return !g.durable() && !g.waitsForMutex() && !g.waitsOutside() && !g.stateIs("IO wait", "semacquire")
}

// onLoop reports whether g is in the middle of a task's step or a callback.
func (g goroutine) onLoop() bool {
	return !g.stateIs("coroutine") && slices.ContainsFunc(g.frames, func(f frame) bool { return onLoop(f.function) })
}

// blocksLoop reports whether g holds the loop while it waits for another goroutine.
func (g goroutine) blocksLoop() bool { return g.durable() && !g.stateIs("sleep") && g.onLoop() }

// ofProgram reports whether g runs any of the program's code, unlike a spare fiber and the goroutines of this package.
func (g goroutine) ofProgram() bool {
	return g.onLoop() || !slices.ContainsFunc(g.frames, func(f frame) bool {
		return strings.HasPrefix(f.function, ownPrefix) || strings.HasPrefix(f.function, "testing/synctest.Test") ||
			strings.HasSuffix(f.function, "(*Fiber).waitAsSpare")
	})
}

// at returns " at " and g's innermost line that is neither aio's nor the standard library's, or else what started g.
func (g goroutine) at() string {
	for _, f := range g.frames {
		if callsite.IsUsers(f.file) {
			return " at " + path.Base(f.file) + ":" + f.line
		}
	}
	if len(g.frames) == 0 {
		return ""
	}
	return " (" + g.frames[len(g.frames)-1].function + ")"
}

// trace returns g's frames, less those of internal packages and of the runtime's coroutines.
func (g goroutine) trace() string {
	frames := slices.DeleteFunc(slices.Clone(g.frames), func(f frame) bool {
		return f.internal || strings.HasPrefix(strings.TrimPrefix(f.function, "created by "), "internal/")
	})
	var b strings.Builder
	for i, f := range frames {
		switch omitted := len(frames) - maxFrames; {
		case i < maxFrames/2 || i >= maxFrames/2+omitted:
			fmt.Fprintf(&b, "  %s\n      %s:%s\n", f.function, f.file, f.line)
		case i == maxFrames/2:
			fmt.Fprintf(&b, "  (%d more frames)\n", omitted)
		}
	}
	return b.String()
}

func (all goroutines) any(is func(goroutine) bool) bool { return slices.ContainsFunc(all, is) }

func (all goroutines) filter(is func(goroutine) bool) goroutines {
	return slices.DeleteFunc(slices.Clone(all), func(g goroutine) bool { return !is(g) })
}

// withFirst returns all with some of them moved to the front.
func (all goroutines) withFirst(some goroutines) goroutines {
	first := map[uint64]bool{}
	for _, g := range some {
		first[g.number] = true
	}
	return slices.Concat(some, all.filter(func(g goroutine) bool { return !first[g.number] }))
}

// format returns the stacks of the program's goroutines. Those that are alike are shown once.
func (all goroutines) format() string {
	var distinct goroutines
	alike := map[string]int{}
	for _, g := range all.filter(goroutine.ofProgram) {
		trace := g.trace()
		if trace == "" {
			continue
		}
		alike[trace]++
		if alike[trace] == 1 {
			distinct = append(distinct, g)
		}
	}
	var b strings.Builder
	for _, g := range distinct[:min(len(distinct), maxStacks)] {
		state := strings.TrimSuffix(g.state, " (durable)")
		if state == "coroutine" {
			state = "a suspended task"
		}
		fmt.Fprintf(&b, "goroutine %d [%s]", g.number, state)
		if others := alike[g.trace()] - 1; others > 0 {
			fmt.Fprintf(&b, ", and %d more like it", others)
		}
		b.WriteString(":\n" + g.trace())
	}
	if more := len(distinct) - maxStacks; more > 0 {
		fmt.Fprintf(&b, "and %d more stacks\n", more)
	}
	return b.String()
}
