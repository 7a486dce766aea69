package sched

import (
	"bytes"
	"reflect"
	"runtime"
	"strconv"
)

const (
	// maxDumped bounds the goroutines whose stacks are collected: the world stands still for some 20 µs each.
	maxDumped = 250_000
	// maxDumpedUnasked is the bound where nobody has asked for stacks, and the pause would add to a stall.
	maxDumpedUnasked = 50_000
	// stackRoom is a generous guess at one goroutine's share of a dump. A guess that is too low stops the world again,
	// while pages that a high one leaves untouched cost nothing.
	stackRoom = 3 << 10
)

// outermost is the frames that a task, a plain callback and a job run under.
var outermost = [][]byte{
	[]byte("/sched.(*Fiber).main("), []byte("/sched.(*Loop).callBack("), []byte("/sched.(*job).Work("),
}

// dump is the stack traces of all goroutines at one moment. It is nil if there were too many.
type dump []byte

// takeDump stops the world.
func takeDump(limit int) dump {
	n := runtime.NumGoroutine()
	if n > limit {
		return nil
	}
	for room := 64<<10 + n*stackRoom; ; room *= 2 {
		d := make(dump, room)
		if size := runtime.Stack(d, true); size < room {
			return d[:size]
		}
	}
}

// stacks is a dump by the address of a Fiber, of a Loop that is in a callback, or of a job.
//
// Go shows another goroutine's stack only in a dump of them all, which numbers them in a way that costs microseconds
// to learn from inside. So a stack is found by the receiver that the dump prints for its outermost frame.
type stacks map[uintptr][]byte

func (d dump) index() stacks {
	if d == nil {
		return nil
	}
	s := stacks{}
	for stack := range bytes.SplitSeq(d, []byte("\n\n")) {
		for _, frame := range outermost {
			// A callback may drive another loop, so one stack can hold a frame twice.
			for _, args, ok := bytes.Cut(stack, frame); ok; _, args, ok = bytes.Cut(args, frame) {
				receiver := args[:max(0, bytes.IndexAny(args, "?,)"))]
				if address, err := strconv.ParseUint(string(receiver), 0, 64); err == nil {
					s[uintptr(address)] = stack
				}
			}
		}
	}
	return s
}

// of returns the stack that runs under receiver's outermost frame, or nil.
func (s stacks) of(receiver any) []byte {
	if s == nil {
		return []byte("(no stack: there are too many goroutines to stop)")
	}
	return s[reflect.ValueOf(receiver).Pointer()]
}

// stack stops the world, and returns the stack of f's task, or of the running callback if f stands for that.
func (f *Fiber) stack() []byte {
	var receiver any = f
	if f == &f.loop.inCallback {
		receiver = f.loop
	}
	return bytes.Clone(takeDump(maxDumpedUnasked).index().of(receiver))
}
