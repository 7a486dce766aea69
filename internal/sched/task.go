package sched

import (
	"context"
	"fmt"
	"reflect"
	"runtime/trace"

	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/scope"
)

// Body is the work of a task. It keeps its value itself.
type Body interface {
	Call(ctx context.Context) error
}

// Proc is a Body without a value.
type Proc func(context.Context) error

// Call implements Body.
func (p Proc) Call(ctx context.Context) error { return p(ctx) }

type taskKind uint8

const (
	plainTask taskKind = iota
	guestTask          // see guest.go
	jobTask            // see job.go
)

// Task is a cell with a body that fills it.
//
// Its scope is a second allocation on purpose. A context.WithValue of the task's ctx can outlive the task, in a task
// that it started, and would keep the result in memory if the two were one.
type Task struct {
	cell   Cell
	scope  *scope.Scope
	body   Body
	fiber  *Fiber
	live   list.Node[*Task]
	notes  *notes  // nil for most tasks
	origin uintptr // the address of the user's function
	id     uint64
	parent uint64
	kind   taskKind
	joined bool // its starter is sure to read its error
}

// Option is one thing that is out of the ordinary about a task.
type Option struct {
	name    string
	group   *Group
	offload string // the call, if it is a job
	pool    *pool.Pool
	joined  bool
}

// Named names a task.
func Named(name string) Option { return Option{name: name} }

// InGroup makes a task a member of g. The ctx to start it with is g's.
func InGroup(g *Group) Option { return Option{group: g} }

// Offloaded makes a task a job that runs on p, or on a goroutine of its own if p is nil.
func Offloaded(op string, p *pool.Pool) Option {
	return Option{offload: op, pool: p}
}

// Joined is for a task whose starter goes straight on to Cell.Join, and returns its error.
func Joined() Option { return Option{joined: true} }

// Merge returns o with what is set in more.
func (o Option) Merge(more Option) Option {
	if more.name != "" {
		o.name = more.name
	}
	if more.group != nil {
		o.group = more.group
	}
	if more.offload != "" {
		o.offload, o.pool = more.offload, more.pool
	}
	o.joined = o.joined || more.joined
	return o
}

// Origin returns the address of a function, which names a task that has no name. It is zero for nil.
func Origin(fn any) uintptr { return reflect.ValueOf(fn).Pointer() }

// Start makes the zero Task run body under ctx, or else fail. Any goroutine may call it.
func (t *Task) Start(ctx context.Context, op string, body Body, origin uintptr, o *Option) {
	l := Of(ctx)
	t.cell.loop, t.origin, t.joined = l, origin, o.joined
	if o.name != "" {
		t.notes = &notes{name: o.name}
	}
	if o.offload != "" {
		op = o.offload
	}
	switch {
	case l == nil:
		t.cell.refuse(NoLoop(op))
		return
	case origin == 0:
		t.cell.refuse(NilFunc(op))
		return
	case o.group != nil && !o.group.admits(t):
		return
	case o.offload != "" && !t.becomeJob(body, o):
		return
	case o.offload == "":
		t.body = body
	}
	if l.cfg.Debug || trace.IsEnabled() {
		ctx = t.annotate(ctx)
	}
	if o.joined {
		t.scope = l.tree.Open(ctx) // it stands for a call, which ends with its ctx
	} else {
		t.scope = l.tree.OpenLoose(ctx)
	}
	if f := l.Running(); f != nil {
		t.parent = f.task.Load().id
		(*admission)(t).Run()
	} else if !l.accept((*admission)(t)) {
		t.scope.Exit()
		t.notes.end()
		t.cell.bornFailed(Closed(op))
		return
	}
	if o.group != nil {
		o.group.add(t)
	}
}

// admission is a Task on its way to the loop.
type admission Task

func (a *admission) Run() {
	t := (*Task)(a)
	l := t.cell.loop
	l.census.tasks++
	l.census.started++
	t.id, t.live.Value = l.census.started, t
	l.tasks.PushBack(&t.live)
	if l.phase.Load() != open {
		l.cancelForClose(t)
	}
	switch t.kind {
	case jobTask:
		t.job().scope, t.job().labels = t.scope, t.scope // notes.enter adds a name
		t.job().admit()
		return
	case guestTask:
		l.census.guests++
	case plainTask:
	}
	l.soon((*firstStep)(t))
}

// finish settles t with the error that its body ended in. An abrupt end, by a panic or Goexit, has been told already.
func (t *Task) finish(err error, abrupt bool) {
	l, state := t.cell.loop, succeeded
	if err != nil {
		state = t.judge(err, abrupt)
	}
	l.tasks.Remove(&t.live)
	l.census.tasks--
	if t.kind == guestTask {
		l.census.guests--
	}
	t.body = nil
	t.scope.Retire()
	t.cell.publish(state, err)
	if t.notes != nil {
		t.notes.end()
	}
	if l.cfg.Observer != nil {
		l.cfg.Observer.Finished(t, err)
	}
	t.cell.waiters.WakeAll()
}

func (t *Task) judge(err error, abrupt bool) uint32 {
	switch {
	case abrupt:
	case IsCancellation(t.scope, err):
		return cancelled
	case !t.joined:
		t.cell.enterUnread(fmt.Errorf("nobody read the error of task %s: %w", t.Label(), err))
	}
	return failed
}

// Cell returns where t's result goes.
func (t *Task) Cell() *Cell { return &t.cell }

// Context returns the ctx that t's body is given.
func (t *Task) Context() context.Context { return t.scope }

// Cancel ends t's ctx, and reports false if t is done.
func (t *Task) Cancel() bool {
	if t.cell.IsDone() {
		return false
	}
	t.scope.Cancel(scope.Cancelled)
	return true
}

// Name returns what Named was given.
func (t *Task) Name() string {
	if t.notes == nil {
		return ""
	}
	return t.notes.name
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

// State may be called from any goroutine.
func (t *Task) State() State {
	if t.cell.IsDone() {
		return Done
	}
	if f := t.cell.loop.current.Load(); f != nil && f.task.Load() == t {
		return Running
	}
	switch s := t.cell.state.Load(); {
	case s > claimed:
		return Done
	case s == pending:
		return Pending
	case t.kind == jobTask:
		return Running
	}
	return Suspended
}
