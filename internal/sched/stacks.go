package sched

import (
	"bytes"
	"fmt"
	"runtime"
)

// maxDumped bounds the goroutines whose stacks are collected: the world stands still for several microseconds each.
const maxDumped = 250_000

// Stacks is the stack traces of fibers at one moment.
//
// Go shows another goroutine's stack only in a dump of them all, which numbers them in a way that costs microseconds
// to learn from inside. So a fiber is found by the receiver that the dump prints for its outermost frame.
type Stacks struct {
	byReceiver map[string][]byte
	refused    bool
}

// TakeStacks stops the world to collect the stacks.
func TakeStacks() Stacks {
	n := runtime.NumGoroutine()
	if n > maxDumped {
		return Stacks{refused: true}
	}
	dump := make([]byte, 64<<10+n<<10)
	for {
		if size := runtime.Stack(dump, true); size < len(dump) {
			dump = dump[:size]
			break
		}
		dump = make([]byte, 2*len(dump))
	}
	s := Stacks{byReceiver: map[string][]byte{}}
	for stack := range bytes.SplitSeq(dump, []byte("\n\n")) {
		for _, frame := range []string{"sched.(*Fiber).main(", "sched.(*Loop).callBack("} {
			if _, args, ok := bytes.Cut(stack, []byte(frame)); ok {
				s.byReceiver[string(args[:bytes.IndexAny(args, "?,)")])] = stack
			}
		}
	}
	return s
}

// Of returns the stack of f's task, or of the running callback if f stands for that.
func (s Stacks) Of(f *Fiber) string {
	if s.refused {
		return fmt.Sprintf("(no stack: there are more than %d goroutines)", maxDumped)
	}
	if f == &f.loop.inCallback {
		return string(s.byReceiver[fmt.Sprintf("%p", f.loop)])
	}
	return string(s.byReceiver[fmt.Sprintf("%p", f)])
}
