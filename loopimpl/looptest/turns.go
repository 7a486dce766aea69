package looptest

import (
	"errors"
	"runtime"
	"strconv"
	"time"

	"github.com/aio/aio/loopimpl"
)

var turnChecks = []check{
	{"runs callbacks first in first out", func(p *probe) {
		for _, n := range []int{3, 100, 5000} {
			var want []string
			for i := range n {
				want = append(want, strconv.Itoa(i))
				p.CallSoon(p.note(want[i]))
			}
			p.expect("before any turn")
			p.turn()
			p.expect("in one turn", want...)
		}
	}},
	{"leaves what a callback adds to the next turn", func(p *probe) {
		p.CallSoon(callback(func() {
			p.CallAt(p.Now(), p.note("timer"))
			p.CallSoon(p.note("added"))
		}))
		p.CallSoon(p.note("ready"))
		p.turn()
		p.expect("in the first turn", "ready")
		p.turn()
		p.expect("in the second turn", "added", "timer")
	}},
	{"does not wait unless told to", func(p *probe) {
		p.turn()
		p.CallAt(p.Now().Add(time.Hour), p.note("timer"))
		p.turn()
		p.expect("an hour before the deadline")
	}},
	{"does not wait while a callback is ready", func(p *probe) {
		p.CallAt(p.Now().Add(time.Hour), p.note("timer"))
		p.CallSoon(p.note("ready"))
		p.succeed("RunOnce(true)", p.RunOnce(true))
		p.expect("in a waiting turn", "ready")
	}},
	{"goes on with the rest after a panic", func(p *probe) { p.interrupt(func() { panic("on purpose") }) }},
	{"goes on with the rest after Goexit", func(p *probe) { p.interrupt(runtime.Goexit) }},
	{"may be driven by one goroutine after another", func(p *probe) {
		for range 3 {
			var err error
			aside(func() { p.CallSoon(p.note("ready")) })
			aside(func() { err = p.RunOnce(true) })
			p.succeed("RunOnce(true)", err)
			p.expect("on another goroutine", "ready")
		}
	}},
	{"has no capability under an unknown key", func(p *probe) {
		type unknown struct{}
		for _, key := range []any{unknown{}, nil, []int{1}} {
			p.require(p.Capability(key) == nil, "Capability(%#v) is not nil", key)
		}
	}},
}

func (p *probe) interrupt(abort callback) {
	p.CallSoon(p.note("before"))
	p.CallSoon(abort)
	p.CallSoon(p.note("after"))
	p.CallAt(p.Now(), p.note("timer"))
	aside(func() { _ = p.RunOnce(false) })
	p.CallSoon(p.note("later"))
	p.turn()
	p.expect("in the interrupted turn and the next", "before", "after", "timer", "later")
}

var closeChecks = []check{
	{"runs accepted posts at Close and drops the rest", func(p *probe) {
		p.CallSoon(p.note("ready"))
		p.CallAt(p.Now(), p.note("timer"))
		p.succeed("Post", p.Post(p.note("first post")))
		p.succeed("Post", p.Post(p.note("second post")))
		p.succeed("Close", p.Close())
		p.expect("while closing", "first post", "second post")
		p.succeed("a second Close", p.Close())
		p.expect("while closing again")
	}},
	{"runs at Close a post that an interrupted turn left", func(p *probe) {
		p.CallSoon(callback(runtime.Goexit))
		p.succeed("Post", p.Post(p.note("post")))
		aside(func() { _ = p.RunOnce(false) })
		p.succeed("Close", p.Close())
		p.expect("by the end of Close", "post")
	}},
	{"runs nothing after Close", func(p *probe) {
		p.succeed("Close", p.Close())
		p.CallSoon(p.note("ready"))
		p.CallAt(p.Now(), p.note("timer"))
		err := p.Post(p.note("post"))
		p.require(errors.Is(err, loopimpl.ErrClosed), "Post returned %v, want ErrClosed", err)
		for _, wait := range []bool{false, true} {
			err := p.RunOnce(wait)
			p.require(errors.Is(err, loopimpl.ErrClosed), "RunOnce(%t) returned %v, want ErrClosed", wait, err)
		}
		p.succeed("a second Close", p.Close())
		p.expect("after Close")
	}},
}
