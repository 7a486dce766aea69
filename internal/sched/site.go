package sched

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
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
		if frame, more = frames.Next(); !inLibrary(frame.File) && !inStandardLibrary(frame.File) {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

// At returns " at " and the user's line, or nothing if there is none.
func (s *Site) At() string {
	if line := s.String(); line != "" {
		return " at " + line
	}
	return ""
}

// sourceRoot returns the folder that lies depth levels above fn's source file, as stack frames spell it.
func sourceRoot(fn any, depth int) string {
	file, _ := runtime.FuncForPC(Origin(fn)).FileLine(Origin(fn))
	for range depth {
		file = path.Dir(file)
	}
	return file + "/"
}

// inLibrary goes by the file, because a closure that is inlined into the user's function takes that function's name.
func inLibrary(file string) bool {
	rest, ok := strings.CutPrefix(file, sourceRoot(Here, 3))
	return ok && !strings.HasPrefix(rest, "examples/") && !strings.HasPrefix(rest, "specs/") && !strings.HasSuffix(rest, "_test.go")
}

func inStandardLibrary(file string) bool {
	if root := sourceRoot(strings.Cut, 2); root != "./" {
		return strings.HasPrefix(file, root)
	}
	// Built with -trimpath: a file is named by its import path, and only the main module's may lack a domain.
	first, _, _ := strings.Cut(file, "/")
	return !strings.Contains(first, ".") && first != "command-line-arguments" && !strings.HasPrefix(file, mainModule()+"/")
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Path
	}
	return ""
})
