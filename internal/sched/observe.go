package sched

import (
	"context"
	"runtime/pprof"
	"runtime/trace"
	"time"
)

// Observer follows a loop step by step, for a test harness. Its methods are called on the loop.
type Observer interface {
	// BeforeTurn may end the run, or the wait for tasks while closing, by returning an error.
	BeforeTurn() error
	// Suspended is called as a task is about to be suspended in op. site is nil unless Config.Debug is set.
	Suspended(t *Task, op string, site *Site)
	// Finished is called once a task is done.
	Finished(t *Task, err error)
	// Panicked is called as soon as a panic on the loop has been recovered.
	Panicked(err *PanicError)
}

// notes is what is recorded about a task only on request: by a name, by Debug, or by a running execution trace.
type notes struct {
	name   string
	site   *Site
	born   time.Duration
	trace  *trace.Task
	region *trace.Region
	labels context.Context // the task's ctx with its name as a profile label, while its body runs
}

// annotate returns the ctx to start t under.
func (t *Task) annotate(ctx context.Context) context.Context {
	if t.notes == nil {
		t.notes = new(notes)
	}
	if l := t.cell.loop; l.cfg.Debug {
		t.notes.site, t.notes.born = Here(), l.Elapsed()
	}
	if trace.IsEnabled() {
		ctx, t.notes.trace = trace.NewTask(ctx, t.Title())
	}
	return ctx
}

// enter runs on the goroutine that is about to run t's body.
func (n *notes) enter(t *Task) {
	if n.name != "" {
		n.labels = t.profiled(t.scope)
		pprof.SetGoroutineLabels(n.labels)
	}
	if n.trace != nil {
		n.region = trace.StartRegion(t.scope, t.Title())
	}
}

// profiled adds t's name, if it has one, to the profile labels of ctx. Reusing those of t's own ctx saves a sixth of
// the time of a ToThread.
func (t *Task) profiled(ctx context.Context) context.Context {
	switch {
	case t.Name() == "":
		return ctx
	case t.notes.labels != nil && ctx == context.Context(t.scope):
		return t.notes.labels
	}
	return pprof.WithLabels(ctx, pprof.Labels("aio.task", t.notes.name))
}

// leave undoes enter, since the goroutine goes on to other tasks.
func (n *notes) leave() {
	if n.region != nil {
		n.region.End()
	}
	if n.name != "" {
		n.labels = nil
		pprof.SetGoroutineLabels(context.Background())
	}
}

func (n *notes) end() {
	if n != nil && n.trace != nil {
		n.trace.End()
	}
}

func (f *Fiber) observe(t *Task) {
	if f.loop.cfg.Debug {
		f.site = Here()
	}
	if o := f.loop.cfg.Observer; o != nil {
		o.Suspended(t, f.op, f.site)
	}
}
