package callsite

import (
	"bytes"
	"iter"
	"reflect"
	"runtime"
	"strconv"
)

const (
	// MaxDumped bounds the goroutines whose stacks are collected: the world stands still for some 20 µs each.
	MaxDumped = 250_000
	// MaxDumpedUnasked is the bound where nobody has asked for stacks, and the pause would add to a stall.
	MaxDumpedUnasked = 50_000
	// stackRoom is a generous guess at one goroutine's share of a dump. A guess that is too low stops the world again,
	// while pages that a high one leaves untouched cost nothing.
	stackRoom = 3 << 10
)

// Dump is the stack traces of all goroutines at one moment. It is nil if there were too many.
type Dump []byte

// TakeDump stops the world, unless there are more than limit goroutines. The caller's own stack comes first.
func TakeDump(limit int) Dump {
	n := runtime.NumGoroutine()
	if n > limit {
		return nil
	}
	for room := 64<<10 + n*stackRoom; ; room *= 2 {
		d := make(Dump, room)
		if size := runtime.Stack(d, true); size < room {
			return d[:size]
		}
	}
}

// Stacks yields the stack trace of each goroutine.
func (d Dump) Stacks() iter.Seq[[]byte] { return bytes.SplitSeq(d, []byte("\n\n")) }

// Method is a method as a stack trace prints it, up to its first argument.
type Method []byte

// MethodOf takes a method expression with a pointer receiver, such as (*T).run. The method must not be inlined, and must
// use its receiver until it returns, or a trace cannot show that.
func MethodOf(method any) Method { return Method(runtime.FuncForPC(Address(method)).Name() + "(") }

// Index is the stacks of a dump, by the address of a receiver. It is nil if the dump is.
//
// Go shows another goroutine's stack only in a dump of them all, which numbers them in a way that costs microseconds
// to learn from inside. So a stack is found by the receiver that the dump prints for its outermost frame.
type Index map[uintptr][]byte

// Index returns the stacks that run under one of methods.
func (d Dump) Index(methods ...Method) Index {
	if d == nil {
		return nil
	}
	index := Index{}
	for stack := range d.Stacks() {
		for _, method := range methods {
			// A callback may drive another loop, so one stack can hold a method twice.
			for _, args := range bytes.Split(stack, method)[1:] {
				receiver := args[:max(0, bytes.IndexAny(args, "?,)"))]
				if address, err := strconv.ParseUint(string(receiver), 0, 64); err == nil {
					index[uintptr(address)] = stack
				}
			}
		}
	}
	return index
}

// Of returns the stack that runs under a method of receiver, or nil.
func (index Index) Of(receiver any) []byte {
	if index == nil {
		return []byte("(no stack: there are too many goroutines to stop)")
	}
	return index[reflect.ValueOf(receiver).Pointer()]
}
