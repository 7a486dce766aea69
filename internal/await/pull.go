package await

import (
	"bytes"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// An iterator under iter.Pull runs on a goroutine of its own, while the goroutine that pulls stands still. If that one is
// on a loop, the iterator is off the loop and would wait for it for ever. Only stack traces show this.

const (
	pullFunction = "iter.Pull"
	// pingLimit is how long a loop has to answer before the world is stopped to see what holds it.
	pingLimit = 5 * time.Millisecond
)

// WaitChecker is supplied by a loop that others than its own tasks can hold up.
type WaitChecker interface {
	// CheckWait returns an error if the caller, who is off the loop, would hold that up by waiting for it.
	CheckWait(op string) error
}

// CheckReachable returns an error if the caller, who is off l and is about to wait for it, is what holds l up.
func CheckReachable(l *sched.Loop, op string) error {
	if checker, ok := sched.Supplied[WaitChecker](l); ok {
		if err := checker.CheckWait(op); err != nil {
			return err
		}
	}
	if l.Current() == nil || sched.CallersLoop() != nil || !underPull() || answers(l) || !pulledBy(l.Current()) {
		return nil
	}
	return errs.Misuse(op, errs.ErrOffLoop, "iter.Pull runs an iterator on another goroutine, while the task that pulls "+
		"holds the loop; range over the iterator instead")
}

// underPull reports whether the calling goroutine is a coroutine of the user's.
func underPull() bool {
	pcs := callsite.Callers()
	// The outermost frames are runtime.goexit, runtime.corostart and a closure of iter.Pull.
	for _, pc := range pcs[max(len(pcs)-3, 0):] {
		if strings.HasPrefix(runtime.FuncForPC(pc-1).Name(), pullFunction) {
			return true
		}
	}
	return false
}

func answers(l *sched.Loop) bool {
	answer := make(chan struct{})
	l.Send(turn.Func(func() { close(answer) }))
	select {
	case <-answer:
		return true
	case <-time.After(pingLimit):
		return false
	}
}

// pulledBy reports whether the calling coroutine was made by the goroutine that runs f, directly or through other
// coroutines, and that goroutine waits for one of the user's coroutines now.
func pulledBy(f *sched.Fiber) bool {
	dump := callsite.TakeDump(callsite.MaxDumped)
	if f == nil || dump == nil {
		return false
	}
	holder := dump.Index(sched.StackMethods()...).Of(f)
	if !isPulling(holder) {
		return false
	}
	creators := map[uint64]uint64{}
	for stack := range dump.Stacks() {
		creators[goid.ParseHeader(stack).Number] = pullCreator(stack)
	}
	want := goid.ParseHeader(holder).Number
	for g := creators[goid.ReadHeader().Number]; g != 0; g = creators[g] {
		if g == want {
			return true
		}
	}
	return false
}

// isPulling reports whether a stack is in a call that the user has made of iter.Pull's next.
func isPulling(stack []byte) bool {
	// The lines are the header, and then two for each frame.
	lines := bytes.SplitN(stack, []byte("\n"), 5)
	return len(lines) == 5 && bytes.HasPrefix(lines[1], []byte(pullFunction)) && !callsite.IsInternal(lines[3])
}

// pullCreator returns the number of the goroutine that made a stack's coroutine, or zero if it is not a coroutine's.
func pullCreator(stack []byte) uint64 {
	_, creation, _ := bytes.Cut(stack, []byte("\ncreated by "+pullFunction))
	_, number, _ := bytes.Cut(creation, []byte(" in goroutine "))
	number, _, _ = bytes.Cut(number, []byte("\n"))
	creator, _ := strconv.ParseUint(string(number), 10, 64)
	return creator
}
