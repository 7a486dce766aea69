// Package effect says what a call does to the event loop. It answers for the
// standard library from a list, and for aio from the signatures of its public API.
// It never looks at a function's body.
package effect

import (
	"cmp"
	"go/types"
	"slices"
	"strings"
)

// A Summary is what a caller needs to know about a function.
// The zero value describes a harmless one.
type Summary struct {
	Cure     string   // for a function outside the user's code that blocks: what to do instead
	Blocks   string   // for a function that is judged by its body and blocks: how and where
	Misuse   string   // for a call that sets up a later freeze: the harm, and the cure
	Awaits   string   // the awaiting call that the function is, or reaches
	Lock     LockOp   // what it does to a lock
	Params   []Param  // the function parameters that it runs
	Returned *Summary // the function that it returns
	Calls    []Call   // the methods of the user's interfaces that it reaches
	Encloses bool     // for a function of aio: it runs its parameters in a group or under a time limit
}

// AFact lets a Summary travel between packages as an analysis fact.
func (*Summary) AFact() {}

// IsZero reports whether there is nothing to know about the function.
func (s *Summary) IsZero() bool {
	return s.Cure == "" && s.Blocks == "" && s.Awaits == "" && s.Lock == NoLock &&
		len(s.Params) == 0 && len(s.Calls) == 0 && s.Returned == nil
}

// A Param says how a function runs one of its parameters.
type Param struct {
	Index int
	Mode  Mode
	Under Hold // what is held meanwhile
}

// A Mode says where a function runs.
type Mode uint8

// The places where a function can run.
const (
	Inline    Mode = iota // in the caller, so on the loop only if the caller is
	Task                  // on the loop, in a task
	Callback              // on the loop, where it cannot await
	Wrapped               // in whoever calls the returned function
	Goroutine             // on another goroutine, by a go statement
	Job                   // on another goroutine, as by ToThread
)

// A Call is a call of a method of one of the user's interfaces.
type Call struct {
	Method string // as Key spells it
	At     string // the file and the line, or empty for the call of the summarised method itself
}

// AddCalls adds the calls whose methods s lacks, and reports whether there were any. Those without a place get at.
func (s *Summary) AddCalls(calls []Call, at string) (added bool) {
	for _, call := range calls {
		if !slices.ContainsFunc(s.Calls, func(known Call) bool { return known.Method == call.Method }) {
			s.Calls, added = append(s.Calls, Call{call.Method, cmp.Or(call.At, at)}), true
		}
	}
	return added
}

// A LockOp is what a call does to a lock.
type LockOp uint8

// The operations on a sync mutex. Pin and Unpin are runtime.LockOSThread and UnlockOSThread.
const (
	NoLock LockOp = iota
	Acquire
	TryAcquire
	Release
	Pin
	Unpin
)

// A Hold is something that must not be kept across an await: one of the
// constants, or else a mutex as the source spells it. It is empty for nothing.
type Hold string

// The holds that are not mutexes.
const (
	Once   Hold = "(once)"
	Thread Hold = "(thread)"
	Pull   Hold = "(pull)"
)

// Listed returns the summary of a function of the standard library or of aio,
// or nil if there is nothing to know about it.
func Listed(fn *types.Func) *Summary {
	if fn.Pkg() == nil {
		return nil
	}
	if InAio(fn.Pkg().Path()) {
		return ofAio(fn)
	}
	if recv := fn.Signature().Recv(); recv != nil && types.IsInterface(recv.Type()) &&
		(fn.Name() == "Unlock" || fn.Name() == "RUnlock") {
		return &Summary{Lock: Release} // there may be a sync mutex behind it
	}
	return std[Key(fn)]
}

// InStd reports whether a path has the form of the standard library's: no dot in its first part.
func InStd(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return !strings.Contains(top, ".")
}

// Key returns "path.Func" or "path.Type.Method". For aio the path is relative to the module.
func Key(fn *types.Func) string {
	if fn.Pkg() == nil {
		return member(fn)
	}
	return strings.TrimPrefix(fn.Pkg().Path(), Module+"/") + "." + member(fn)
}

// Name returns the name of fn as messages spell it, such as "http.Client.Do".
func Name(fn *types.Func) string {
	if fn.Pkg() == nil {
		return member(fn)
	}
	return fn.Pkg().Name() + "." + member(fn)
}

// member returns "Func" or "Type.Method".
func member(fn *types.Func) string {
	recv := fn.Signature().Recv()
	if recv == nil {
		return fn.Name()
	}
	if name := TypeName(recv.Type()); name != nil {
		return name.Name() + "." + fn.Name()
	}
	return "interface." + fn.Name()
}

// A table maps keys, as Key spells them, to what is known about those functions.
type table[V any] map[string]V

// add gives the value to every name under every owner, which is a package or a
// type. Both are separated by spaces.
func (t table[V]) add(owners, names string, value V) {
	for owner := range strings.FieldsSeq(owners) {
		for name := range strings.FieldsSeq(names) {
			t[owner+"."+name] = value
		}
	}
}

func runs(index int, mode Mode) []Param { return []Param{{Index: index, Mode: mode}} }
