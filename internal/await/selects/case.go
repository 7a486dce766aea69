package selects

import (
	"fmt"
	"reflect"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Case is one thing that a Select can do. The zero value never happens.
type Case struct{ source *Source }

type kind uint8

const (
	kindResource kind = iota // a queue or a subscription, which has something to take or room to give
	kindEvent
	kindResult
	kindTimer
	kindChannel
	kindDefault
)

// Source describes a Case. It does not change once the Case is made, so any number of callers can use that at once.
type Source struct {
	kind    kind
	op      string  // the call that made the case
	mistake error   // what was wrong with that call, if anything
	origin  uintptr // the address of the user's function

	loop    *sched.Loop     // for a resource, an event or a result
	waiters *sched.WaitList // It belongs to loop.

	resource Resource
	line     *await.Line // the resource's
	channel  channel
	result   *sched.Result
	task     *sched.Task // the result's, or nil if that is a future's
	isSet    func() bool // for an event
	delay    time.Duration
	fn       func() error // for the kinds that take and give nothing
}

// Resource is an operation on something that belongs to a loop. Its methods are called there.
type Resource interface {
	// Ready reports whether the operation need not wait. Whatever makes that true wakes the case's WaitList.
	Ready() bool
	// Do does the operation, which is ready, and then calls the user's function.
	Do() error
	// Commit is Do for a caller that is off the loop: it leaves the call of the user's function to the one that it returns.
	Commit() func() error
}

func (s *Source) init(k kind, op string, fn any) Case {
	s.kind, s.op, s.origin = k, op, callsite.Address(fn)
	if s.origin == 0 {
		s.mistake = errs.NilFunc(op)
	}
	return Case{s}
}

func (s *Source) bind(l *sched.Loop, waiters *sched.WaitList) {
	s.loop, s.waiters = l, waiters
	if l == nil {
		s.mistake = errs.Unbound(s.op)
	}
}

// OfResource makes the zero Source describe r, which waits in a line of l. fn is the user's function. r's type embeds the
// Source, so that making a case takes one allocation.
func (s *Source) OfResource(op string, l *sched.Loop, line *await.Line, r Resource, fn any) Case {
	c := s.init(kindResource, op, fn)
	s.bind(l, &line.Waiters)
	s.resource, s.line = r, line
	return c
}

// Event returns a case that happens if isSet says so, or when waiters is woken. Only l's tasks may use it.
func Event(op string, l *sched.Loop, waiters *sched.WaitList, isSet func() bool, fn func() error) Case {
	s := &Source{isSet: isSet, fn: fn}
	c := s.init(kindEvent, op, fn)
	s.bind(l, waiters)
	return c
}

// Done returns a case that happens once handle is done.
func Done(op string, handle sched.Sealed, fn func() error) Case {
	r := sched.ResultOf(handle)
	s := &Source{result: r, fn: fn}
	c := s.init(kindResult, op, fn)
	if r == nil {
		s.mistake = fmt.Errorf("%s: the awaitable is nil; pass a handle from async.Go or async.NewFuture, or use the zero Case", op)
	} else {
		s.loop, s.waiters = r.Loop(), r.Waiters()
		s.task = sched.TaskBehind(handle)
	}
	return c
}

// Timer returns a case that happens d after the call of Select.
func Timer(op string, d time.Duration, fn func() error) Case {
	s := &Source{delay: max(d, 0), fn: fn}
	return s.init(kindTimer, op, fn)
}

// Default returns a case that happens if no other can.
func Default(op string, fn func() error) Case {
	s := &Source{fn: fn}
	return s.init(kindDefault, op, fn)
}

// Unbound returns a case that makes Select fail, for a method that was called on a nil pointer.
func Unbound(op string) Case { return Case{&Source{op: op, mistake: errs.Unbound(op)}} }

// String says what the case waits for, in a snapshot or a deadlock report.
func (s *Source) String() string {
	switch {
	case s.task != nil:
		return fmt.Sprintf("%s(%s)", s.op, errs.Printable(s.task.Title()))
	case s.kind == kindTimer:
		return fmt.Sprintf("%s(%v)", s.op, s.delay)
	case s.kind == kindChannel:
		return fmt.Sprintf("%s(%v)", s.op, s.channel.selectCase().Chan.Type())
	}
	return s.op
}

// ready reports whether a resource, an event or a result is ready. The caller is on its loop, unless it is a result.
func (s *Source) ready() bool {
	switch s.kind {
	case kindResource:
		return s.resource.Ready()
	case kindEvent:
		return s.isSet()
	}
	return s.result.IsDone()
}

// do makes a case happen that is ready, and is neither a channel nor a resource of another loop.
func (s *Source) do() error {
	if s.kind == kindResource {
		return s.resource.Do()
	}
	return s.fn()
}

// passOn gives the next waiter a wake-up that was not used. The caller is on the case's loop.
func (s *Source) passOn() {
	if s.kind == kindResource && s.resource.Ready() {
		s.waiters.WakeOne()
	}
}

// channel is a send or a receive.
type channel interface {
	// try does the operation and calls the user's function, unless the operation would block.
	try() (happened bool, err error)
	selectCase() reflect.SelectCase
	// finish calls the user's function once reflect.Select has done the operation.
	finish(received reflect.Value, ok bool) error
}

// Recv returns a case that receives from ch.
func Recv[T any](op string, ch <-chan T, fn func(T, bool) error) Case {
	if ch == nil && fn != nil {
		return Case{}
	}
	c := &receive[T]{ch: ch, fn: fn}
	c.source.channel = c
	return c.source.init(kindChannel, op, fn)
}

type receive[T any] struct {
	source Source
	ch     <-chan T
	fn     func(T, bool) error
}

func (c *receive[T]) try() (bool, error) {
	select {
	case v, ok := <-c.ch:
		return true, c.fn(v, ok)
	default:
		return false, nil
	}
}

func (c *receive[T]) selectCase() reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c.ch)}
}

func (c *receive[T]) finish(received reflect.Value, ok bool) error {
	v, _ := reflect.TypeAssert[T](received) // This fails only for a nil interface, which is the zero T.
	return c.fn(v, ok)
}

// Send returns a case that sends v on ch.
func Send[T any](op string, ch chan<- T, v T, fn func() error) Case {
	if ch == nil && fn != nil {
		return Case{}
	}
	c := &send[T]{ch: ch, value: v, fn: fn}
	c.source.channel = c
	return c.source.init(kindChannel, op, fn)
}

type send[T any] struct {
	source Source
	ch     chan<- T
	value  T
	fn     func() error
}

func (c *send[T]) try() (bool, error) {
	select {
	case c.ch <- c.value:
		return true, c.fn()
	default:
		return false, nil
	}
}

func (c *send[T]) selectCase() reflect.SelectCase {
	// The detour through a pointer keeps the type of a nil interface.
	return reflect.SelectCase{Dir: reflect.SelectSend, Chan: reflect.ValueOf(c.ch), Send: reflect.ValueOf(&c.value).Elem()}
}

func (c *send[T]) finish(reflect.Value, bool) error { return c.fn() }
