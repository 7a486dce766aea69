package sched

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs/origin"
)

// This file keeps the errors that nobody has read, so that none goes unnoticed.
//
// Invariants:
//   - An error leaves its registry once: because it was read, or to be reported. So it is never reported twice, nor after
//     it was read.
//   - An unreadError does not point to the handle that holds its error, so the collector can tell when nobody is left to read it.

// unreadErrors is the unread errors of one loop. Any goroutine may use it.
type unreadErrors struct {
	// Report is given each error that is reported.
	Report func(error)
	// Collected, if it is not nil, is called on the collector's goroutine when an error can no longer be read.
	Collected func(*unreadError)

	mu      sync.Mutex
	entries container.List[*unreadError]
}

// unreadError is an error that is reported unless it is read first. The methods accept a nil unreadError, and do nothing then.
type unreadError struct {
	node     container.Node[*unreadError]
	registry *unreadErrors
	err      error
	source   string
	ctx      context.Context // the one that err came from, or nil
	cleanup  runtime.Cleanup
}

// enterUnread enters err, which is kept in handle. source says what failed, such as "a future", or is empty if err says so itself.
//
// If claim is not nil, Add calls it first, and returns nil if it reports false. reportAll cannot come between the two.
func enterUnread[H any](ctx context.Context, r *unreadErrors, handle *H, source string, err error, claim func() bool) *unreadError {
	r.mu.Lock()
	defer r.mu.Unlock()
	if claim != nil && !claim() {
		return nil
	}
	e := &unreadError{registry: r, err: err, source: source, ctx: ctx}
	e.node.Value = e
	r.entries.PushBack(&e.node)
	if r.Collected != nil {
		e.cleanup = runtime.AddCleanup(handle, r.Collected, e)
	}
	return e
}

// markRead keeps e from being reported.
func (e *unreadError) markRead() {
	if e.remove() {
		e.ctx = nil // A handle that is kept must not keep a request's values.
	}
}

// Report reports e now, unless it has been read or reported.
func (e *unreadError) Report() {
	switch {
	case !e.remove():
	case e.source == "":
		e.registry.Report(origin.From(e.ctx, e.err))
	default:
		// The text is made only now. Most errors are read, and that of nested groups grows with their depth.
		e.registry.Report(origin.From(e.ctx, fmt.Errorf("nobody read the error of %s: %w", e.source, e.err)))
	}
}

// remove reports whether e was still in its registry.
func (e *unreadError) remove() bool {
	if e == nil {
		return false
	}
	r := e.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if !e.node.Linked() {
		return false
	}
	r.entries.Remove(&e.node)
	e.cleanup.Stop()
	return true
}

// reportAll reports the errors that are still unread, oldest first.
func (r *unreadErrors) reportAll() {
	r.mu.Lock()
	entries := slices.Collect(r.entries.All())
	r.mu.Unlock()
	for _, e := range entries {
		e.Report()
	}
}
