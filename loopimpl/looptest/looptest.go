// Package looptest checks an implementation of loopimpl.Loop against that interface's contract.
//
//	func TestLoop(t *testing.T) {
//		looptest.Run(t, func() loopimpl.Loop { return myloop.New() })
//	}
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

// patience only turns a hang into a failure: no check asks a loop to be fast.
const patience = 20 * time.Second

// Run runs each check as a subtest, on a loop of its own from newLoop, which it closes. The checks of
// loopimpl.Descriptors are skipped for a loop that does not offer it. A check that hangs fails after 20 s.
func Run(t *testing.T, newLoop func() loopimpl.Loop) {
	t.Helper()
	if newLoop == nil {
		t.Fatal("looptest.Run: newLoop is nil; pass a function that returns a new loop")
	}
	for _, c := range slices.Concat(turnChecks, timerChecks, postChecks, closeChecks, descriptorChecks) {
		t.Run(c.name, func(t *testing.T) {
			p := &probe{Loop: newLoop()}
			if p.Loop == nil {
				t.Fatal("looptest.Run: newLoop returned nil; return a new loop")
			}
			done := make(chan struct{})
			go p.perform(c, done)
			select {
			case <-done:
			case <-time.After(patience):
				t.Fatalf("still running after %v: the loop has lost a callback or a wake-up", patience)
			}
			if p.failure != "" {
				t.Fatal(p.failure)
			} else if p.skipped != "" {
				t.Skip(p.skipped)
			}
		})
	}
}

type check struct {
	name string
	run  func(*probe)
}

// probe is a loop under test. It does not touch testing.T, which a check that hangs would outlive.
type probe struct {
	loopimpl.Loop
	log              []string
	failure, skipped string
}

type callback func()

func (fn callback) Run() { fn() }

func (p *probe) perform(c check, done chan<- struct{}) {
	defer close(done)
	defer func() {
		if value := recover(); value != nil {
			p.failure = fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack())
		} else if err := p.Close(); err != nil && p.failure == "" {
			p.failure = "Close: " + err.Error()
		}
	}()
	c.run(p)
}

// require ends the check unless ok.
func (p *probe) require(ok bool, format string, args ...any) {
	if !ok {
		p.failure = fmt.Sprintf(format, args...)
		runtime.Goexit()
	}
}

func (p *probe) skip(why string) {
	p.skipped = why
	runtime.Goexit()
}

func (p *probe) succeed(call string, err error) { p.require(err == nil, "%s: %v", call, err) }

// note returns a callback that logs name.
func (p *probe) note(name string) callback { return func() { p.log = append(p.log, name) } }

// expect checks the log and empties it.
func (p *probe) expect(when string, want ...string) {
	p.require(slices.Equal(p.log, want), "%s the loop ran %q, want %q", when, p.log, want)
	p.log = nil
}

func (p *probe) turn() { p.succeed("RunOnce(false)", p.RunOnce(false)) }

// runFor runs waiting turns until a timer set for d from now has fired.
func (p *probe) runFor(d time.Duration) {
	fired := false
	p.CallAt(p.Now().Add(d), callback(func() { fired = true }))
	for !fired {
		p.succeed("RunOnce(true) with a timer set", p.RunOnce(true))
	}
}

// runUntil runs waiting turns until other goroutines have made done true. A loop on virtual time cannot know of those,
// and may call it a deadlock meanwhile.
func (p *probe) runUntil(done func() bool) {
	for !done() {
		if err := p.RunOnce(true); errors.Is(err, loopimpl.ErrDeadlock) {
			time.Sleep(10 * time.Microsecond)
		} else {
			p.succeed("RunOnce(true)", err)
		}
	}
}

// aside calls fn on another goroutine and waits until that has ended, even by a panic.
func aside(fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { _ = recover() }()
		fn()
	}()
	<-done
}
