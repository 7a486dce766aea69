// Package effect says what a call does to the event loop, and holds the fixed
// lists that answer for the standard library and for aio.
package effect

import (
	"go/types"
	"strings"
)

// A Summary is what a caller needs to know about a function.
// The zero value describes a harmless one.
type Summary struct {
	Cure     string   // for a listed function that blocks: what to do instead
	Blocks   string   // for a user's function that blocks: how and where
	Awaits   string   // the awaiting call that the function is, or reaches
	Lock     LockOp   // what it does to a lock
	Params   []Param  // the function parameters that it runs
	Returned *Summary // the function that it returns
}

// AFact lets a Summary travel between packages as an analysis fact.
func (*Summary) AFact() {}

// IsZero reports whether there is nothing to know about the function.
func (s *Summary) IsZero() bool {
	return s.Cure == "" && s.Blocks == "" && s.Awaits == "" && s.Lock == NoLock &&
		len(s.Params) == 0 && s.Returned == nil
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
	Inline   Mode = iota // in the caller, so on the loop only if the caller is
	Task                 // on the loop, in a task
	Callback             // on the loop, where it cannot await
	Wrapped              // in whoever calls the returned function
	Away                 // on another goroutine
)

// A LockOp is what a call does to a lock.
type LockOp uint8

// The operations on a sync mutex, and on the goroutine's tie to its thread.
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
)

// Listed returns the summary of a function of the standard library or of aio,
// or nil if the fixed lists do not have it.
func Listed(fn *types.Func) *Summary {
	if fn.Pkg() == nil {
		return nil
	}
	if pkg, ok := strings.CutPrefix(fn.Pkg().Path(), Module+"/"); ok {
		return aio[pkg+"."+member(fn)]
	}
	if recv := fn.Signature().Recv(); recv != nil && types.IsInterface(recv.Type()) &&
		(fn.Name() == "Unlock" || fn.Name() == "RUnlock") {
		return &Summary{Lock: Release} // there may be a sync mutex behind it
	}
	return std[fn.Pkg().Path()+"."+member(fn)]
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
	t := types.Unalias(recv.Type())
	if p, ok := t.(*types.Pointer); ok {
		t = types.Unalias(p.Elem())
	}
	if named, ok := t.(*types.Named); ok {
		return named.Obj().Name() + "." + fn.Name()
	}
	return "interface." + fn.Name()
}

// A list maps "path.Func" and "path.Type.Method" to summaries.
type list map[string]*Summary

// add gives the summary s to every name under every owner, which is a package
// or a type. Both are separated by spaces.
func (l list) add(owners, names string, s Summary) {
	for owner := range strings.FieldsSeq(owners) {
		for name := range strings.FieldsSeq(names) {
			entry := s
			if entry.Awaits == itself {
				entry.Awaits = owner[strings.LastIndex(owner, "/")+1:] + "." + name
			}
			l[owner+"."+name] = &entry
		}
	}
}

// itself stands in Summary.Awaits for the name of the function being listed.
const itself = "itself"

func runs(index int, mode Mode) []Param { return []Param{{Index: index, Mode: mode}} }
