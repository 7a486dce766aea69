// Package looptest checks an implementation of loopimpl.Loop against that interface's contract.
//
//	func TestLoop(t *testing.T) {
//		looptest.Run(t, func() loopimpl.Loop { return myloop.New() })
//	}
//
// # What it checks
//
// [Run] checks the order of a turn, timers and their cancellation, posts from other goroutines, and closing. For a loop that
// offers [loopimpl.Descriptors], it also checks readers and writers.
//
// The loop may be on real or virtual time. Run the test under the race detector too, since several checks call Post and
// Now from many goroutines.
package looptest

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/aio/aio/loopimpl"
)

// hangLimit only turns a hang into a failure: no check asks a loop to be fast.
const hangLimit = 20 * time.Second

// Run runs each check as a subtest, on a loop of its own from newLoop, which it closes. The checks of
// loopimpl.Descriptors are skipped for a loop that does not offer it. A check that hangs fails after 20 s.
func Run(t *testing.T, newLoop func() loopimpl.Loop) {
	t.Helper()
	if newLoop == nil {
		t.Fatal("looptest.Run: newLoop is nil; pass a function that returns a new loop")
	}
	for _, c := range slices.Concat(turnChecks, timerChecks, postChecks, closeChecks, descriptorChecks) {
		t.Run(c.name, func(t *testing.T) {
			f := &fixture{Loop: newLoop()}
			if f.Loop == nil {
				t.Fatal("looptest.Run: newLoop returned nil; return a new loop")
			}
			done := make(chan struct{})
			go f.perform(c, done)
			select {
			case <-done:
			case <-time.After(hangLimit):
				t.Fatalf("still running after %v: the loop has lost a callback or a wake-up", hangLimit)
			}
			if f.failure != "" {
				t.Fatal(f.failure)
			} else if f.skipped != "" {
				t.Skip(f.skipped)
			}
		})
	}
}

type check struct {
	name string
	run  func(*fixture)
}

// fixture is a loop under test. It does not touch testing.T, which a check that hangs would outlive.
type fixture struct {
	loopimpl.Loop
	log              []string
	failure, skipped string
}

type callback func()

func (fn callback) Run() { fn() }

func (f *fixture) perform(c check, done chan<- struct{}) {
	defer close(done)
	defer func() {
		if value := recover(); value != nil {
			f.failure = fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack())
		} else if err := f.Close(); err != nil && f.failure == "" {
			f.failure = "Close: " + err.Error()
		}
	}()
	c.run(f)
}

// require ends the check unless ok.
func (f *fixture) require(ok bool, format string, args ...any) {
	if !ok {
		f.failure = fmt.Sprintf(format, args...)
		runtime.Goexit()
	}
}

func (f *fixture) skip(why string) {
	f.skipped = why
	runtime.Goexit()
}

func (f *fixture) succeed(call string, err error) { f.require(err == nil, "%s: %v", call, err) }

// logs returns a callback that logs name.
func (f *fixture) logs(name string) callback { return func() { f.log = append(f.log, name) } }

// expect checks the log and empties it.
func (f *fixture) expect(when string, want ...string) {
	f.require(slices.Equal(f.log, want), "%s the loop ran %q, want %q", when, f.log, want)
	f.log = nil
}

func (f *fixture) turn() { f.succeed("RunOnce(false)", f.RunOnce(false)) }

// runFor runs waiting turns until a timer set for d from now has fired.
func (f *fixture) runFor(d time.Duration) {
	fired := false
	f.CallAt(f.Now().Add(d), callback(func() { fired = true }))
	for !fired {
		f.succeed("RunOnce(true) with a timer set", f.RunOnce(true))
	}
}

// runUntil runs waiting turns until other goroutines have made done true. A loop on virtual time cannot know of those,
// and may call it a deadlock meanwhile.
func (f *fixture) runUntil(done func() bool) {
	for !done() {
		if err := f.RunOnce(true); errors.Is(err, loopimpl.ErrDeadlock) {
			time.Sleep(10 * time.Microsecond)
		} else {
			f.succeed("RunOnce(true)", err)
		}
	}
}

// onOtherGoroutine calls fn on another goroutine and waits until that has ended, even by a panic.
func onOtherGoroutine(fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { _ = recover() }()
		fn()
	}()
	<-done
}
