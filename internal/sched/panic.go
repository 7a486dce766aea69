package sched

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// PanicError is a recovered panic.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the stack of the goroutine, where it panicked
}

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

var errGoexit = errors.New("ended by runtime.Goexit")

// recovered reports a panic and returns it as an error. It is called on the loop, while the panicking stack is there.
func (l *Loop) recovered(value any) *PanicError {
	err := &PanicError{Value: value, Stack: debug.Stack()}
	if o := l.cfg.Observer; o != nil {
		o.Panicked(err)
	}
	l.Report(err)
	return err
}

// protect calls fn and turns a panic into a reported error.
func (l *Loop) protect(ctx context.Context, fn func(context.Context) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = l.recovered(value)
		}
	}()
	return fn(ctx)
}

// Report hands err to the error handler, on the loop. Any goroutine may call it.
func (l *Loop) Report(err error) {
	h := &Handle{loop: l, fn: func() { l.handle(err) }}
	l.Visit(func() { h.wake() })
}

// handle calls the error handler, which must not take the loop down or feed itself.
func (l *Loop) handle(err error) {
	defer func() {
		if value := recover(); value != nil {
			logError(errors.Join(err, fmt.Errorf("the error handler: %w", &PanicError{value, debug.Stack()})))
		}
	}()
	l.cfg.OnError(err)
}
