package looptest

import (
	"errors"
	"os"
	"time"

	"github.com/aio/aio/loopimpl"
)

// pipe is a pipe that the loop can watch.
type pipe struct {
	loopimpl.Descriptors
	fixture *fixture
	r, w    *os.File
}

// withPipe makes a check of run, which removes what it has added.
func withPipe(run func(*fixture, *pipe)) func(*fixture) {
	return func(f *fixture) {
		descriptors, ok := f.Capability(loopimpl.DescriptorsKey{}).(loopimpl.Descriptors)
		if !ok {
			f.skip("the loop offers no Descriptors")
		}
		r, w, err := os.Pipe()
		f.succeed("os.Pipe", err)
		defer r.Close()
		defer w.Close()
		run(f, &pipe{descriptors, f, r, w})
	}
}

// added checks what AddReader or AddWriter returned.
func (pp *pipe) added(remove func(), err error) func() {
	if errors.Is(err, errors.ErrUnsupported) {
		pp.fixture.skip(err.Error())
	}
	pp.fixture.succeed("watching a pipe", err)
	return remove
}

func (pp *pipe) fill() {
	_, err := pp.w.Write([]byte{1})
	pp.fixture.succeed("writing to the pipe", err)
}

var descriptorChecks = []check{
	{"runs a reader on every turn that finds data", withPipe(func(f *fixture, pp *pipe) {
		defer pp.added(pp.AddReader(pp.r.Fd(), f.logs("reader")))()
		f.turn()
		f.expect("with the pipe empty")
		pp.fill()
		f.turn()
		f.turn()
		f.expect("in two turns with data waiting", "reader", "reader")
		_, err := pp.r.Read(make([]byte, 1))
		f.succeed("reading the pipe", err)
		f.turn()
		f.expect("with the pipe drained")
	})},
	{"runs a reader after a hang-up", withPipe(func(f *fixture, pp *pipe) {
		defer pp.added(pp.AddReader(pp.r.Fd(), f.logs("reader")))()
		f.succeed("closing the pipe", pp.w.Close())
		f.runUntil(func() bool { return len(f.log) > 0 })
		f.expect("at the end of the pipe", "reader")
	})},
	{"runs a writer until it is removed", withPipe(func(f *fixture, pp *pipe) {
		remove := pp.added(pp.AddWriter(pp.w.Fd(), f.logs("writer")))
		f.turn()
		remove()
		f.turn()
		f.expect("in a turn before remove and one after", "writer")
	})},
	{"does not run a queued reader that has been removed", withPipe(func(f *fixture, pp *pipe) {
		f.CallSoon(callback(pp.added(pp.AddReader(pp.r.Fd(), f.logs("reader")))))
		pp.fill()
		f.turn()
		f.turn()
		f.expect("after remove")
	})},
	{"refuses a second reader until the first is removed", withPipe(func(f *fixture, pp *pipe) {
		remove := pp.added(pp.AddReader(pp.r.Fd(), f.logs("first")))
		_, err := pp.AddReader(pp.r.Fd(), f.logs("refused"))
		f.require(err != nil, "a second AddReader succeeded")
		pp.fill()
		f.turn()
		remove()
		defer pp.added(pp.AddReader(pp.r.Fd(), f.logs("next")))()
		f.turn()
		f.expect("in a turn for each reader", "first", "next")
	})},
	{"wakes for a timer or a post or data while it watches", withPipe(func(f *fixture, pp *pipe) {
		defer pp.added(pp.AddReader(pp.r.Fd(), f.logs("reader")))()
		f.runFor(time.Millisecond)
		f.pingPong()
		f.expect("with the pipe empty")
		time.AfterFunc(2*time.Millisecond, func() { _, _ = pp.w.Write([]byte{1}) }) // A failure shows as a hang.
		f.runUntil(func() bool { return len(f.log) > 0 })
	})},
}
