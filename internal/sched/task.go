package sched

import (
	"context"
	"runtime/trace"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// Body is the work of a task. It keeps its value itself.
type Body interface {
	Call(ctx context.Context) error
}

// JobBody is the Body of a job, which gets no fiber.
type JobBody interface {
	Body
	// Accepted is called on the loop in place of a first step. From then on it is up to the job to call Task.Finish.
	Accepted()
}

// Proc is a Body without a value.
type Proc func(context.Context) error

// Call implements Body.
func (p Proc) Call(ctx context.Context) error { return p(ctx) }

// Kind is what a task is for.
type Kind uint8

// The kinds of task.
const (
	Ordinary Kind = iota
	Proxy         // It makes a call for another goroutine or task; see package await. Closing cancels these last.
	Job           // Its body runs off the loop; see package offload.
)

// Spec describes a task that is to start.
type Spec struct {
	Op     string // the call that starts it
	Name   string
	Lazy   *LazyName // It stands in for Name.
	Body   Body
	Origin uintptr // the address of the user's function, which is zero if that is nil
	Kind   Kind
	Joined bool    // The task stands for a call: it ends with its ctx, and its starter is sure to read its error.
	Shield *Shield // If it is not nil, the task does its work, and closing spares the task until it has returned.
	Parent uint64  // the ID of its parent in a snapshot, if that is not the task that starts it
}

// Task is a Result with a body that settles it.
//
// Its scope is a second allocation on purpose. A context.WithValue of the task's ctx can outlive the task, in a task
// that it started, and would keep the result in memory if the two were one.
type Task struct {
	result Result
	scope  *scope.Scope
	body   Body
	fiber  *Fiber
	live   container.Node[*Task]
	info   *debugInfo // nil for most tasks
	origin uintptr
	id     uint64
	parent uint64
	kind   Kind
	joined bool
}

// Start makes the zero Task run under ctx, on the loop that ctx names. Any goroutine may call it.
func (t *Task) Start(ctx context.Context, s *Spec) bool { return t.StartOn(ctx, Of(ctx), s) }

// StartOn makes the zero Task run under ctx on l, and reports true, or else fails it. Any goroutine may call it.
func (t *Task) StartOn(ctx context.Context, l *Loop, s *Spec) bool {
	switch {
	case l == nil:
		t.Refuse(l, s, errs.NoLoop(s.Op))
		return false
	case s.Origin == 0:
		t.Refuse(l, s, errs.NilFunc(s.Op))
		return false
	}
	t.describe(l, s)
	t.body = s.Body
	f := l.Running()
	switch {
	case l.cfg.Debug || trace.IsEnabled():
		t.scope = t.openRecorded(ctx)
	case s.Joined:
		t.scope = l.tree.OpenForCaller(ctx)
	case f == nil:
		t.scope = l.tree.OpenFromOutside(ctx)
	default:
		t.scope = l.tree.OpenLoose(ctx)
	}
	if f != nil {
		if t.parent == 0 {
			t.parent = f.task.Load().id
		}
		t.accept()
		return true
	}
	return t.startFromOutside(s.Op)
}

func (t *Task) describe(l *Loop, s *Spec) {
	t.result.loop = l
	t.origin, t.kind, t.joined, t.parent = s.Origin, s.Kind, s.Joined, s.Parent
	if n := s.Lazy; n != nil {
		n.info.lazy = n
		t.info = &n.info
	} else if s.Name != "" || s.Shield != nil || l != nil && l.hooks != nil {
		t.info = &debugInfo{name: s.Name, shield: s.Shield}
	}
}

// Refuse makes the zero Task one that has failed with err, because starting it on l was a mistake. l may be nil.
func (t *Task) Refuse(l *Loop, s *Spec, err error) {
	t.describe(l, s)
	t.result.refuse(err)
}

func (t *Task) startFromOutside(op string) bool {
	t.result.loop.Emit(TaskSent{t})
	l := t.result.loop
	limit := l.newWorkLimit()
	if t.kind == Proxy || t.shield() != nil && limit == PhaseClosing {
		limit = PhaseClosingProxies
	}
	accepted := false
	accept := func() { accepted = l.SendBefore(limit, (*acceptance)(t)) }
	if l.OnLoop() || !l.TryCall(accept) { // An idle loop that wakes to find t ready saves a turn.
		accept()
	}
	if accepted {
		return true
	}
	t.scope.Exit()
	t.info.end()
	t.result.publish(failed, errs.Closed(op))
	return false
}

// acceptance is a Task as the work that brings it to its loop.
type acceptance Task

func (a *acceptance) Run() { (*Task)(a).accept() }

// accept makes t one of the loop's live tasks, and queues its first step.
func (t *Task) accept() {
	l := t.result.loop
	l.counts.Tasks++
	l.counts.Started++
	if t.kind == Proxy {
		l.counts.Proxies++
	}
	t.id = l.counts.Started
	t.live.Value = t
	l.tasks.PushBack(&t.live)
	if l.Phase() != PhaseOpen {
		t.CancelForClose()
	}
	l.Emit(TaskStarted{t})
	if t.kind == Job {
		t.body.(JobBody).Accepted()
	} else {
		l.CallSoon(t)
	}
}

// LoopClosing is why the scopes end that closing cancels.
var LoopClosing = scope.NewReason(context.Canceled, loopimpl.ErrClosed)

// ClosingCancels reports whether closing has got to the tasks of a kind.
func (l *Loop) ClosingCancels(kind Kind) bool {
	return l.Phase() >= PhaseClosingProxies || l.Phase() == PhaseClosing && kind != Proxy
}

// Finish settles t with the error that its body ended in. An abrupt end, by a panic or Goexit, has been told already.
func (t *Task) Finish(err error, abrupt bool) {
	l, state := t.result.loop, succeeded
	if err != nil {
		state = t.classify(err, abrupt)
	}
	l.tasks.Remove(&t.live)
	l.counts.Tasks--
	if t.kind == Proxy {
		l.counts.Proxies--
	}
	t.body = nil
	t.result.checkContexts()
	t.scope.Retire()
	t.result.publish(state, err)
	t.info.end()
	if l.hooks != nil { // Making this event allocates.
		l.hooks.Observe(TaskFinished{t, err})
	}
	t.result.waiters.WakeAll()
}

// classify returns the state of a task that has ended in err, and sees to it that a failure does not go unnoticed.
func (t *Task) classify(err error, abrupt bool) uint32 {
	switch {
	case abrupt:
	case IsCancellation(t.scope, err):
		return cancelled
	case !t.joined:
		t.result.addUnread(t.scope, "task "+t.Label(), err, nil)
	}
	return failed
}

// Result returns where t's result goes. Any goroutine may call it.
func (t *Task) Result() *Result { return &t.result }

// Scope returns the ctx that t's body is given. Any goroutine may call it.
func (t *Task) Scope() *scope.Scope { return t.scope }

// Body returns t's body, or nil once t is done.
func (t *Task) Body() Body { return t.body }

// Fiber returns t's fiber, or nil if t's body is not running on one.
func (t *Task) Fiber() *Fiber { return t.fiber }

// Kind returns what t is for. Any goroutine may call it.
func (t *Task) Kind() Kind { return t.kind }

// Cancel ends t's ctx, and reports false if t is done. Any goroutine may call it.
func (t *Task) Cancel() bool {
	if t.result.IsDone() {
		return false
	}
	t.scope.Cancel(scope.Cancelled)
	return true
}

// State is how far a task has got.
type State int

// The states, as package task documents them.
const (
	Pending State = iota
	Running
	Suspended
	Done
)

// State returns how far t has got. Any goroutine may call it.
func (t *Task) State() State {
	if t.result.IsDone() {
		return Done
	}
	if f := t.result.loop.current.Load(); f != nil && f.task.Load() == t {
		return Running
	}
	switch s := t.result.state.Load(); {
	case s > claimed:
		return Done
	case s == pending:
		return Pending
	case t.kind == Job:
		return Running
	}
	return Suspended
}
