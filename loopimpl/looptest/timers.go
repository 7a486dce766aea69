package looptest

import (
	"math"
	"runtime"
	"strconv"
	"time"
	"weak"

	"github.com/aio/aio/loopimpl"
)

var timerChecks = []check{
	{"never fires a timer early", func(p *probe) {
		for _, micros := range []time.Duration{100, 900, 1500, 20_000} {
			var fired time.Time
			deadline, ran := p.Now().Add(micros*time.Microsecond), false
			p.CallAt(deadline, callback(func() { fired, ran = p.Now(), true }))
			for p.turn(); !ran; {
				p.succeed("RunOnce(true) with a timer set", p.RunOnce(true))
			}
			p.require(!fired.Before(deadline), "a timer fired %v early", deadline.Sub(fired))
		}
	}},
	{"waits for a timer without spinning", func(p *probe) {
		turns, fired := 0, false
		p.CallAt(p.Now().Add(20*time.Millisecond), callback(func() { fired = true }))
		for ; !fired; turns++ {
			p.succeed("RunOnce(true) with a timer set", p.RunOnce(true))
		}
		p.require(turns <= 100, "a wait of 20 ms took %d turns", turns)
	}},
	{"queues due timers behind what is ready", func(p *probe) {
		p.CallAt(p.Now(), p.note("now"))
		p.CallAt(p.Now().Add(-time.Hour), p.note("an hour ago"))
		p.CallAt(time.Time{}, p.note("the zero time"))
		p.CallSoon(p.note("ready"))
		p.expect("before any turn")
		p.turn()
		p.expect("in one turn", "ready", "the zero time", "an hour ago", "now")
	}},
	{"runs timers in the order of their deadlines", func(p *probe) {
		const n = 101
		var want []string
		start := p.Now()
		for i := range n {
			shuffled := i * 37 % n
			p.CallAt(start.Add(time.Duration(shuffled)*50*time.Microsecond), p.note(strconv.Itoa(shuffled)))
			want = append(want, strconv.Itoa(i))
		}
		p.runFor(10 * time.Millisecond)
		p.expect("as time passed", want...)
	}},
	{"runs equal deadlines in the order of the calls", func(p *probe) {
		var want []string
		deadline := p.Now().Add(time.Millisecond)
		for i := range 100 {
			want = append(want, strconv.Itoa(i))
			p.CallAt(deadline, p.note(want[i]))
		}
		p.runFor(5 * time.Millisecond)
		p.expect("at one deadline", want...)
	}},
	{"keeps distant timers pending", func(p *probe) {
		var timers []loopimpl.Timer
		now := p.Now()
		for _, t := range []time.Time{now.Add(25 * 24 * time.Hour), now.Add(math.MaxInt64), now.AddDate(5000, 0, 0)} {
			timers = append(timers, p.CallAt(t, p.note(t.String())))
		}
		p.runFor(2 * time.Millisecond)
		p.expect("in 2 ms")
		for _, t := range timers {
			p.require(p.Cancel(t), "Cancel of a distant timer returned false")
		}
	}},
	{"does not run a cancelled timer", func(p *probe) {
		deadline := p.Now().Add(time.Millisecond)
		p.CallAt(deadline, p.note("first"))
		timer := p.CallAt(deadline, p.note("cancelled"))
		p.CallAt(deadline, p.note("last"))
		p.require(p.Cancel(timer), "Cancel of a pending timer returned false")
		p.runFor(5 * time.Millisecond)
		p.expect("after Cancel", "first", "last")
	}},
	{"cancels a timer that is due in this turn", func(p *probe) {
		var second loopimpl.Timer
		now, stopped := p.Now(), false
		p.CallAt(now, callback(func() { stopped = p.Cancel(second) }))
		second = p.CallAt(now, p.note("cancelled"))
		p.turn()
		p.turn()
		p.require(stopped, "Cancel of a due timer returned false")
		p.expect("after Cancel")
	}},
	{"cancels nothing through a spent or zero Timer", func(p *probe) {
		var fired loopimpl.Timer
		stoppedItself := false
		fired = p.CallAt(p.Now(), callback(func() { stoppedItself = p.Cancel(fired) }))
		p.turn()
		p.require(!stoppedItself, "Cancel of a running timer returned true")
		cancelled := p.CallAt(p.Now(), p.note("cancelled"))
		p.Cancel(cancelled)
		p.CallAt(p.Now(), p.note("first")) // these may reuse the records of the other two
		p.CallAt(p.Now(), p.note("second"))
		p.require(!p.Cancel(fired), "Cancel of a timer that has run returned true")
		p.require(!p.Cancel(cancelled), "a second Cancel returned true")
		p.require(!p.Cancel(loopimpl.Timer{}), "Cancel of the zero Timer returned true")
		p.turn()
		p.expect("after those calls of Cancel", "first", "second")
	}},
	{"lets go of a cancelled timer's callback", func(p *probe) {
		p.CallAt(p.Now().Add(time.Minute), p.note("live"))
		payload := new([64]byte)
		kept := weak.Make(payload)
		timer := p.CallAt(p.Now().Add(time.Hour), callback(func() { payload[0]++ }))
		p.Cancel(timer)
		runtime.GC()
		p.require(kept.Value() == nil, "the callback is still in memory")
		runtime.KeepAlive(timer)
	}},
}
