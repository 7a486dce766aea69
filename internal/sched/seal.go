package sched

import (
	"fmt"
	"reflect"
)

// Sealed is what only aio's own handles implement, by embedding a FutureSeal or a TaskSeal. Those have no exported
// method, so embedding one adds nothing to a public type.
type Sealed interface{ sealedCell() *Cell }

// FutureSeal holds the untyped half of a future.
type FutureSeal struct{ cell Cell }

// TaskSeal holds the untyped half of a task.
type TaskSeal struct{ task Task }

func (s *FutureSeal) sealedCell() *Cell { return &s.cell }
func (s *TaskSeal) sealedCell() *Cell   { return &s.task.cell }

// FutureCell opens a FutureSeal.
func FutureCell(s *FutureSeal) *Cell { return &s.cell }

// TaskOf opens a TaskSeal.
func TaskOf(s *TaskSeal) *Task { return &s.task }

// CellOf returns the cell of a handle, or nil if the handle is nil.
func CellOf(handle Sealed) *Cell {
	if v := reflect.ValueOf(handle); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	return handle.sealedCell()
}

// NilHandle is the error of a call whose ith awaitable is nil.
func NilHandle(op string, i int) error {
	return fmt.Errorf("%s: awaitable %d is nil; pass handles from async.Go or async.NewFuture", op, i)
}
