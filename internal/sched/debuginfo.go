package sched

import (
	"context"
	"fmt"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched/scope"
)

// Every task looks up its ctx's profile labels, and a traced one its parent in the trace.
var (
	_        = scope.RememberKeyOf(func(ctx context.Context) { pprof.Label(ctx, "") })
	traceKey = scope.RememberKeyOf(func(ctx context.Context) { trace.Log(ctx, "", "") })
)

// debugInfo is what is recorded about a task only on request: by a name, Config.Debug, an execution trace, hooks, or a
// Shield.
type debugInfo struct {
	name    string
	lazy    *LazyName // It stands in for name.
	site    *callsite.Site
	started time.Duration
	trace   *trace.Task
	region  *trace.Region
	labels  context.Context // the task's ctx with its name as a profile label, while its body runs
	hooks   any
	shield  *Shield
}

// LazyName names a task by two words, which are joined only when somebody asks for the name. It saves a server, which starts
// a task for each request, an allocation for a name that is seldom read. Such a task has no profile label.
//
// A LazyName serves one task, and does not change once that has been started.
type LazyName struct {
	Verb, Object string
	info         debugInfo
}

// maxObject is how many bytes of LazyName.Object a name shows, since a client may have chosen them.
const maxObject = 200

func (n *LazyName) String() string {
	if len(n.Object) > maxObject {
		return n.Verb + " " + strings.ToValidUTF8(n.Object[:maxObject], "") + "..."
	}
	return n.Verb + " " + n.Object
}

// SetHookData keeps what the loop's hooks know about t, which they are being told of in TaskStarted.
func (t *Task) SetHookData(data any) { t.info.hooks = data }

// HookData returns what SetHookData was given.
func (t *Task) HookData() any { return t.info.hooks }

// openRecorded opens the scope of a task whose start is to be recorded.
func (t *Task) openRecorded(ctx context.Context) *scope.Scope {
	l := t.result.loop
	if t.info == nil {
		t.info = new(debugInfo)
	}
	if l.cfg.Debug {
		t.info.site, t.info.started = callsite.Here(), l.Elapsed()
	}
	traced := ctx
	if trace.IsEnabled() {
		traced, t.info.trace = trace.NewTask(ctx, t.Title())
	}
	if t.joined {
		return l.tree.OpenForCaller(traced)
	}
	return l.tree.OpenLooseWith(ctx, traceKey, traceKey.In(traced))
}

// EnterBody is called on the goroutine that is about to run t's body, which has the profile labels of its last task.
func (t *Task) EnterBody() {
	if t.kind == Job {
		t.result.state.CompareAndSwap(pending, started)
	}
	if t.info == nil {
		pprof.SetGoroutineLabels(t.scope)
		return
	}
	t.info.labels = t.Profiled(t.scope)
	pprof.SetGoroutineLabels(t.info.labels)
	if t.info.trace != nil {
		t.info.region = trace.StartRegion(t.scope, t.Title())
	}
}

// LeaveBody undoes EnterBody.
func (t *Task) LeaveBody() {
	if t.info == nil {
		return
	}
	if t.info.region != nil {
		t.info.region.End()
	}
	if t.info.name != "" {
		pprof.SetGoroutineLabels(context.Background())
	}
	t.info.labels = nil
}

// Profiled adds t's name, if it has one, to the profile labels of ctx. Reusing those of t's own ctx saves a sixth of
// the time of a ToThread.
func (t *Task) Profiled(ctx context.Context) context.Context {
	switch {
	case t.info == nil || t.info.name == "":
		return ctx
	case t.info.labels != nil && ctx == context.Context(t.scope):
		return t.info.labels
	}
	return pprof.WithLabels(ctx, pprof.Labels("aio.task", t.info.name))
}

func (info *debugInfo) end() {
	if info != nil && info.trace != nil {
		info.trace.End()
	}
}

// The methods from here to Started read what is fixed once t has been accepted, so any goroutine may call them then.

// ID numbers t among the tasks of its loop, from 1.
func (t *Task) ID() uint64 { return t.id }

// Parent returns the ID of the task that t belongs under in a snapshot, or zero.
func (t *Task) Parent() uint64 { return t.parent }

// Origin returns the address of t's function.
func (t *Task) Origin() uintptr { return t.origin }

// Name returns the name that t was given, or "".
func (t *Task) Name() string {
	switch {
	case t.info == nil:
		return ""
	case t.info.lazy != nil:
		return t.info.lazy.String()
	}
	return t.info.name
}

// Title returns t's name, or its function's if it has none.
func (t *Task) Title() string {
	if name := t.Name(); name != "" {
		return name
	}
	return callsite.FunctionName(t.origin)
}

// Label is Title made safe to write into a line of text. A number tells the tasks of one function apart.
func (t *Task) Label() string {
	if l := t.result.loop; l != nil && l.cfg.Name != "" {
		return t.labelInLoop() + " on " + l.cfg.Name
	}
	return t.labelInLoop()
}

func (t *Task) labelInLoop() string {
	if t.Name() == "" {
		return fmt.Sprintf("%s#%d", t.Title(), t.id)
	}
	return errs.Printable(t.Name())
}

// Started returns where t was started, and when since the epoch. The site is nil without Config.Debug.
func (t *Task) Started() (*callsite.Site, time.Duration) {
	if t.info == nil {
		return nil, 0
	}
	return t.info.site, t.info.started
}

// Waiting returns the call that t is suspended in, where that is under Config.Debug, and the slots that t is parked on.
func (t *Task) Waiting() (op string, site *callsite.Site, slots []Slot) {
	if t.fiber == nil {
		return "", nil, nil
	}
	return t.fiber.op, t.fiber.site, t.fiber.wait.slots
}
