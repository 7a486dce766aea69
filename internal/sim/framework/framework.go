// Package framework is what package asynctest knows of Ginkgo, which it must not import. Package asyncspec supplies it.
package framework

import (
	"context"
	"fmt"
	"path"
	"sync/atomic"
)

// Assertion is a failed assertion, as the failure of a run.
type Assertion struct {
	Message string
	File    string
	Line    int
	Stack   string
}

func (a *Assertion) Error() string { return a.Message }

// Place returns the assertion's line, as "bank_test.go:31".
func (a *Assertion) Place() string { return fmt.Sprintf("%s:%d", path.Base(a.File), a.Line) }

// Node is the body of a spec, or of a set-up or clean-up function, that Ginkgo is running. Any goroutine may use it.
type Node interface {
	// Context ends when the spec times out or the suite is interrupted.
	Context() context.Context
	// TakeFailure returns the failure that Ginkgo has recorded, or nil, and makes Ginkgo forget it. If the spec has been
	// skipped or the suite aborted, it reports over instead.
	TakeFailure() (a *Assertion, over bool)
	// Unskip makes Ginkgo forget a Skip, which would keep it from recording a failure.
	Unskip()
	// Fail records a failure at the line of a.
	Fail(a *Assertion)
	// Mark returns how far the spec's log has got.
	Mark() Mark
	// KeepOnly drops what has been logged since start, apart from what lies between from and to.
	KeepOnly(start, from, to Mark)
}

// Mark is a place in a spec's log.
type Mark struct {
	Events int // such as the steps of By
	Output int // the bytes given to GinkgoWriter
}

// Spec is the test that package asyncspec hands to package asynctest.
type Spec interface {
	// Interrupt is called on the loop when a run has failed. It reports whether the main task needs the loop to stay open
	// for its AfterEach functions, after which it returns.
	Interrupt() bool
	// FollowsSimulation reports whether all of the program's code that has run since the last such spec was in its
	// simulation. Nothing can then have put a timer of the real clock in a sync.Pool.
	FollowsSimulation() bool
}

var current atomic.Pointer[Node]

// Enter makes n the current node.
func Enter(n Node) { current.Store(&n) }

// Current returns the node that began last, or nil if the suite did not start through asyncspec.RunSpecs.
func Current() Node {
	if n := current.Load(); n != nil {
		return *n
	}
	return nil
}
