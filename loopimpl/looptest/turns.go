package looptest

import (
	"errors"
	"runtime"
	"strconv"
	"time"

	"github.com/aio/aio/loopimpl"
)

var turnChecks = []check{
	{"runs callbacks first in first out", func(f *fixture) {
		for _, n := range []int{3, 100, 5000} {
			var want []string
			for i := range n {
				want = append(want, strconv.Itoa(i))
				f.CallSoon(f.logs(want[i]))
			}
			f.expect("before any turn")
			f.turn()
			f.expect("in one turn", want...)
		}
	}},
	{"leaves what a callback adds to the next turn", func(f *fixture) {
		f.CallSoon(callback(func() {
			f.CallAt(f.Now(), f.logs("timer"))
			f.CallSoon(f.logs("added"))
		}))
		f.CallSoon(f.logs("ready"))
		f.turn()
		f.expect("in the first turn", "ready")
		f.turn()
		f.expect("in the second turn", "added", "timer")
	}},
	{"does not wait unless told to", func(f *fixture) {
		f.turn()
		f.CallAt(f.Now().Add(time.Hour), f.logs("timer"))
		f.turn()
		f.expect("an hour before the deadline")
	}},
	{"does not wait while a callback is ready", func(f *fixture) {
		f.CallAt(f.Now().Add(time.Hour), f.logs("timer"))
		f.CallSoon(f.logs("ready"))
		f.succeed("RunOnce(true)", f.RunOnce(true))
		f.expect("in a waiting turn", "ready")
	}},
	{"goes on with the rest after a panic", func(f *fixture) { f.interrupt(func() { panic("on purpose") }) }},
	{"goes on with the rest after Goexit", func(f *fixture) { f.interrupt(runtime.Goexit) }},
	{"may be driven by one goroutine after another", func(f *fixture) {
		for range 3 {
			var err error
			onOtherGoroutine(func() { f.CallSoon(f.logs("ready")) })
			onOtherGoroutine(func() { err = f.RunOnce(true) })
			f.succeed("RunOnce(true)", err)
			f.expect("on another goroutine", "ready")
		}
	}},
	{"has no capability under an unknown key", func(f *fixture) {
		type unknown struct{}
		for _, key := range []any{unknown{}, nil, []int{1}} {
			f.require(f.Capability(key) == nil, "Capability(%#v) is not nil", key)
		}
	}},
}

func (f *fixture) interrupt(abort callback) {
	f.CallSoon(f.logs("before"))
	f.CallSoon(abort)
	f.CallSoon(f.logs("after"))
	f.CallAt(f.Now(), f.logs("timer"))
	onOtherGoroutine(func() { _ = f.RunOnce(false) })
	f.CallSoon(f.logs("later"))
	f.turn()
	f.expect("in the interrupted turn and the next", "before", "after", "timer", "later")
}

var closeChecks = []check{
	{"runs accepted posts at Close and drops the rest", func(f *fixture) {
		f.CallSoon(f.logs("ready"))
		f.CallAt(f.Now(), f.logs("timer"))
		f.succeed("Post", f.Post(f.logs("first post")))
		f.succeed("Post", f.Post(f.logs("second post")))
		f.succeed("Close", f.Close())
		f.expect("while closing", "first post", "second post")
		f.succeed("a second Close", f.Close())
		f.expect("while closing again")
	}},
	{"runs at Close a post that an interrupted turn left", func(f *fixture) {
		f.CallSoon(callback(runtime.Goexit))
		f.succeed("Post", f.Post(f.logs("post")))
		onOtherGoroutine(func() { _ = f.RunOnce(false) })
		f.succeed("Close", f.Close())
		f.expect("by the end of Close", "post")
	}},
	{"runs nothing after Close", func(f *fixture) {
		f.succeed("Close", f.Close())
		f.CallSoon(f.logs("ready"))
		f.CallAt(f.Now(), f.logs("timer"))
		err := f.Post(f.logs("post"))
		f.require(errors.Is(err, loopimpl.ErrClosed), "Post returned %v, want ErrClosed", err)
		for _, wait := range []bool{false, true} {
			err := f.RunOnce(wait)
			f.require(errors.Is(err, loopimpl.ErrClosed), "RunOnce(%t) returned %v, want ErrClosed", wait, err)
		}
		f.succeed("a second Close", f.Close())
		f.expect("after Close")
	}},
}
