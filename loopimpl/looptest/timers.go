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
	{"never fires a timer early", func(f *fixture) {
		for _, micros := range []time.Duration{100, 900, 1500, 20_000} {
			var fired time.Time
			deadline, ran := f.Now().Add(micros*time.Microsecond), false
			f.CallAt(deadline, callback(func() { fired, ran = f.Now(), true }))
			f.turn()
			for !ran {
				f.succeed("RunOnce(true) with a timer set", f.RunOnce(true))
			}
			f.require(!fired.Before(deadline), "a timer fired %v early", deadline.Sub(fired))
		}
	}},
	{"waits for a timer without spinning", func(f *fixture) {
		turns, fired := 0, false
		f.CallAt(f.Now().Add(20*time.Millisecond), callback(func() { fired = true }))
		for ; !fired; turns++ {
			f.succeed("RunOnce(true) with a timer set", f.RunOnce(true))
		}
		f.require(turns <= 100, "a wait of 20 ms took %d turns", turns)
	}},
	{"queues due timers behind what is ready", func(f *fixture) {
		f.CallAt(f.Now(), f.logs("now"))
		f.CallAt(f.Now().Add(-time.Hour), f.logs("an hour ago"))
		f.CallAt(time.Time{}, f.logs("the zero time"))
		f.CallSoon(f.logs("ready"))
		f.expect("before any turn")
		f.turn()
		f.expect("in one turn", "ready", "the zero time", "an hour ago", "now")
	}},
	{"runs timers in the order of their deadlines", func(f *fixture) {
		const n = 101
		var want []string
		start := f.Now()
		for i := range n {
			shuffled := i * 37 % n
			f.CallAt(start.Add(time.Duration(shuffled)*50*time.Microsecond), f.logs(strconv.Itoa(shuffled)))
			want = append(want, strconv.Itoa(i))
		}
		f.runFor(10 * time.Millisecond)
		f.expect("as time passed", want...)
	}},
	{"runs equal deadlines in the order of the calls", func(f *fixture) {
		var want []string
		deadline := f.Now().Add(time.Millisecond)
		for i := range 100 {
			want = append(want, strconv.Itoa(i))
			f.CallAt(deadline, f.logs(want[i]))
		}
		f.runFor(5 * time.Millisecond)
		f.expect("at one deadline", want...)
	}},
	{"keeps distant timers pending", func(f *fixture) {
		var timers []loopimpl.Timer
		now := f.Now()
		for _, t := range []time.Time{now.Add(25 * 24 * time.Hour), now.Add(math.MaxInt64), now.AddDate(5000, 0, 0)} {
			timers = append(timers, f.CallAt(t, f.logs(t.String())))
		}
		f.runFor(2 * time.Millisecond)
		f.expect("in 2 ms")
		for _, t := range timers {
			f.require(f.Cancel(t), "Cancel of a distant timer returned false")
		}
	}},
	{"does not run a cancelled timer", func(f *fixture) {
		deadline := f.Now().Add(time.Millisecond)
		f.CallAt(deadline, f.logs("first"))
		timer := f.CallAt(deadline, f.logs("cancelled"))
		f.CallAt(deadline, f.logs("last"))
		f.require(f.Cancel(timer), "Cancel of a pending timer returned false")
		f.runFor(5 * time.Millisecond)
		f.expect("after Cancel", "first", "last")
	}},
	{"cancels a timer that is due in this turn", func(f *fixture) {
		var second loopimpl.Timer
		now, stopped := f.Now(), false
		f.CallAt(now, callback(func() { stopped = f.Cancel(second) }))
		second = f.CallAt(now, f.logs("cancelled"))
		f.turn()
		f.turn()
		f.require(stopped, "Cancel of a due timer returned false")
		f.expect("after Cancel")
	}},
	{"cancels nothing through a spent or zero Timer", func(f *fixture) {
		var fired loopimpl.Timer
		stoppedItself := false
		fired = f.CallAt(f.Now(), callback(func() { stoppedItself = f.Cancel(fired) }))
		f.turn()
		f.require(!stoppedItself, "Cancel of a running timer returned true")
		cancelled := f.CallAt(f.Now(), f.logs("cancelled"))
		f.Cancel(cancelled)
		f.CallAt(f.Now(), f.logs("first")) // These may reuse the records of the other two.
		f.CallAt(f.Now(), f.logs("second"))
		f.require(!f.Cancel(fired), "Cancel of a timer that has run returned true")
		f.require(!f.Cancel(cancelled), "a second Cancel returned true")
		f.require(!f.Cancel(loopimpl.Timer{}), "Cancel of the zero Timer returned true")
		f.turn()
		f.expect("after those calls of Cancel", "first", "second")
	}},
	{"lets go of a cancelled timer's callback", func(f *fixture) {
		f.CallAt(f.Now().Add(time.Minute), f.logs("live"))
		payload := new([64]byte)
		kept := weak.Make(payload)
		timer := f.CallAt(f.Now().Add(time.Hour), callback(func() { payload[0]++ }))
		f.Cancel(timer)
		runtime.GC()
		f.require(kept.Value() == nil, "the callback is still in memory")
		runtime.KeepAlive(timer)
	}},
}
