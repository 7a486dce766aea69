package sched

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// Site is a call stack, kept so that the user's line in it can be found if somebody asks.
type Site struct {
	pcs [32]uintptr
	n   int
}

// Here records the caller's stack.
func Here() *Site {
	s := new(Site)
	s.n = runtime.Callers(2, s.pcs[:])
	return s
}

// String returns the innermost line that is neither aio's nor the standard library's, as "bank.go:31". It is empty if
// there is none, or s is nil.
func (s *Site) String() string {
	if s == nil {
		return ""
	}
	for frames, more := runtime.CallersFrames(s.pcs[:s.n]), s.n > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !inLibrary(frame.Function) && !inStandardLibrary(frame) {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

var module = strings.TrimSuffix(reflect.TypeFor[Site]().PkgPath(), "internal/sched")

func inLibrary(function string) bool {
	rest, ok := strings.CutPrefix(function, module)
	pkg, _, _ := strings.Cut(rest, ".")
	return ok && !strings.HasPrefix(pkg, "examples/") && !strings.HasPrefix(pkg, "specs") && !strings.HasSuffix(pkg, "_test")
}

func inStandardLibrary(frame runtime.Frame) bool {
	file, _ := runtime.FuncForPC(Origin(strings.Cut)).FileLine(Origin(strings.Cut))
	if root := path.Dir(path.Dir(file)); root != "." {
		return strings.HasPrefix(frame.File, root+"/")
	}
	// Built with -trimpath: a file is named by its import path, and only a module's begins with a domain.
	first, _, _ := strings.Cut(frame.File, "/")
	return !strings.Contains(first, ".") && !strings.HasPrefix(frame.Function, "main.")
}
