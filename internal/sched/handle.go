package sched

import (
	"context"
	"reflect"
)

// This file is what the typed handles of packages future and task are built from.

// Sealed is what only aio's own handles implement, by embedding a FutureSeal or a TaskSeal. Those have no exported
// method, so embedding one adds nothing to a public type.
type Sealed interface{ sealedResult() *Result }

// FutureSeal holds the untyped half of a future.
type FutureSeal struct{ result Result }

// TaskSeal holds the untyped half of a task.
type TaskSeal struct{ task Task }

func (s *FutureSeal) sealedResult() *Result { return &s.result }
func (s *TaskSeal) sealedResult() *Result   { return &s.task.result }
func (s *TaskSeal) sealedTask() *Task       { return &s.task }

// FutureResult opens a FutureSeal.
func FutureResult(s *FutureSeal) *Result { return &s.result }

// TaskOf opens a TaskSeal.
func TaskOf(s *TaskSeal) *Task { return &s.task }

// ResultOf returns the result of a handle, or nil if the handle is nil.
func ResultOf(handle Sealed) *Result {
	if v := reflect.ValueOf(handle); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	return handle.sealedResult()
}

// TaskBehind returns the task of a handle that is not nil, or nil if the handle is a future.
func TaskBehind(handle Sealed) *Task {
	if h, ok := handle.(interface{ sealedTask() *Task }); ok {
		return h.sealedTask()
	}
	return nil
}

// Launcher starts a task in its own way: as the member of a group, or as a job.
type Launcher interface {
	// Launch ends in Task.Start or Task.Refuse.
	Launch(ctx context.Context, t *Task, s Spec)
}

// Option is one thing that is out of the ordinary about a task.
type Option struct {
	name     string
	launcher Launcher
}

// Named names a task.
func Named(name string) Option { return Option{name: name} }

// LaunchedBy has l start a task.
func LaunchedBy(l Launcher) Option { return Option{launcher: l} }

// Merge returns o with what is set in more.
func (o Option) Merge(more Option) Option {
	if more.name != "" {
		o.name = more.name
	}
	if more.launcher != nil {
		o.launcher = more.launcher
	}
	return o
}

// Start starts t as s and o describe.
func (o Option) Start(ctx context.Context, t *Task, s *Spec) {
	s.Name = o.name
	if o.launcher != nil {
		o.launcher.Launch(ctx, t, *s)
	} else {
		t.Start(ctx, s)
	}
}
