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
	probe *probe
	r, w  *os.File
}

// withPipe makes a check of run, which removes what it has added.
func withPipe(run func(*probe, *pipe)) func(*probe) {
	return func(p *probe) {
		descriptors, ok := p.Capability(loopimpl.DescriptorsKey{}).(loopimpl.Descriptors)
		if !ok {
			p.skip("the loop offers no Descriptors")
		}
		r, w, err := os.Pipe()
		p.succeed("os.Pipe", err)
		defer r.Close()
		defer w.Close()
		run(p, &pipe{descriptors, p, r, w})
	}
}

// added checks what AddReader or AddWriter returned.
func (pp *pipe) added(remove func(), err error) func() {
	if errors.Is(err, errors.ErrUnsupported) {
		pp.probe.skip(err.Error())
	}
	pp.probe.succeed("watching a pipe", err)
	return remove
}

func (pp *pipe) fill() {
	_, err := pp.w.Write([]byte{1})
	pp.probe.succeed("writing to the pipe", err)
}

var descriptorChecks = []check{
	{"runs a reader on every turn that finds data", withPipe(func(p *probe, pp *pipe) {
		defer pp.added(pp.AddReader(pp.r.Fd(), p.note("reader")))()
		p.turn()
		p.expect("with the pipe empty")
		pp.fill()
		p.turn()
		p.turn()
		p.expect("in two turns with data waiting", "reader", "reader")
		_, err := pp.r.Read(make([]byte, 1))
		p.succeed("reading the pipe", err)
		p.turn()
		p.expect("with the pipe drained")
	})},
	{"runs a reader after a hang-up", withPipe(func(p *probe, pp *pipe) {
		defer pp.added(pp.AddReader(pp.r.Fd(), p.note("reader")))()
		p.succeed("closing the pipe", pp.w.Close())
		p.runUntil(func() bool { return len(p.log) > 0 })
		p.expect("at the end of the pipe", "reader")
	})},
	{"runs a writer until it is removed", withPipe(func(p *probe, pp *pipe) {
		remove := pp.added(pp.AddWriter(pp.w.Fd(), p.note("writer")))
		p.turn()
		remove()
		p.turn()
		p.expect("in a turn before remove and one after", "writer")
	})},
	{"does not run a queued reader that has been removed", withPipe(func(p *probe, pp *pipe) {
		p.CallSoon(callback(pp.added(pp.AddReader(pp.r.Fd(), p.note("reader")))))
		pp.fill()
		p.turn()
		p.turn()
		p.expect("after remove")
	})},
	{"refuses a second reader until the first is removed", withPipe(func(p *probe, pp *pipe) {
		remove := pp.added(pp.AddReader(pp.r.Fd(), p.note("first")))
		_, err := pp.AddReader(pp.r.Fd(), p.note("refused"))
		p.require(err != nil, "a second AddReader succeeded")
		pp.fill()
		p.turn()
		remove()
		defer pp.added(pp.AddReader(pp.r.Fd(), p.note("next")))()
		p.turn()
		p.expect("in a turn for each reader", "first", "next")
	})},
	{"wakes for a timer or a post or data while it watches", withPipe(func(p *probe, pp *pipe) {
		defer pp.added(pp.AddReader(pp.r.Fd(), p.note("reader")))()
		p.runFor(time.Millisecond)
		p.pingPong()
		p.expect("with the pipe empty")
		time.AfterFunc(2*time.Millisecond, func() { _, _ = pp.w.Write([]byte{1}) }) // a failure shows as a hang
		p.runUntil(func() bool { return len(p.log) > 0 })
	})},
}
