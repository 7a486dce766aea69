// Package callsite finds the user's line in a call stack, and a goroutine's stack in a dump of them all.
//
// Recording a Site only walks the stack. Symbols are looked up when somebody asks for the text.
package callsite

import (
	"fmt"
	"iter"
	"path"
	"reflect"
	"regexp"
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
	for frame := range frames(s.pcs[:s.n]) {
		if IsUsers(frame.File) {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

// Qualified is String for a report. It passes over the lines of dependencies, if there is one of the program's own. A file
// that is not of the main package, or of the one under test, comes with its package's folder, as "store/wal.go:31".
//
// If that line is in a function which the program's own code has called, it may be a helper's that many places use. The line of
// that call then follows, as "retry.go:12 from bank.go:31".
func (s *Site) Qualified() string {
	if s == nil {
		return ""
	}
	var nearest, dependency runtime.Frame
	calleeIsOwn := false
	for frame := range frames(s.pcs[:s.n]) {
		own := IsUsers(frame.File) && !inDependency(frame.File)
		switch {
		case own && calleeIsOwn:
			return qualify(nearest) + " from " + qualify(frame)
		case own && nearest.File == "":
			nearest = frame
		case IsUsers(frame.File) && dependency.File == "":
			dependency = frame
		}
		// A function that aio or an iterator calls, such as the body of a Timeout, is part of the function around it.
		calleeIsOwn = own
	}
	if nearest.File == "" {
		nearest = dependency
	}
	return qualify(nearest)
}

func qualify(frame runtime.Frame) string {
	if frame.File == "" {
		return ""
	}
	line := fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
	if inMainPackage(frame.Function) {
		return line
	}
	folder, _, _ := strings.Cut(path.Base(path.Dir(frame.File)), "@")
	return folder + "/" + line
}

// At returns " at " and the qualified line, or nothing if there is none.
func (s *Site) At() string {
	if line := s.Qualified(); line != "" {
		return " at " + line
	}
	return ""
}

// SameLine reports whether two sites, which may be nil, have the same line.
func (s *Site) SameLine(other *Site) bool {
	return s != nil && other != nil && *s == *other || s.Qualified() == other.Qualified()
}

// Callers returns the addresses of all of the caller's frames, innermost first.
func Callers() []uintptr {
	for size := 64; ; size *= 4 {
		pcs := make([]uintptr, size)
		if n := runtime.Callers(2, pcs); n < size {
			return pcs[:n]
		}
	}
}

// Functions yields the name of the function of each frame.
func Functions(pcs []uintptr) iter.Seq[string] {
	return func(yield func(string) bool) {
		for frame := range frames(pcs) {
			if !yield(frame.Function) {
				return
			}
		}
	}
}

func frames(pcs []uintptr) iter.Seq[runtime.Frame] {
	return func(yield func(runtime.Frame) bool) {
		remaining := runtime.CallersFrames(pcs)
		for more := len(pcs) > 0; more; {
			var frame runtime.Frame
			frame, more = remaining.Next()
			if !yield(frame) {
				return
			}
		}
	}
}

// Address returns the address of a function's code. It is zero for a nil function.
func Address(fn any) uintptr { return reflect.ValueOf(fn).Pointer() }

// FunctionName returns the name of the function at an address, with its package's name but not that package's path.
func FunctionName(address uintptr) string {
	name := runtime.FuncForPC(address).Name()
	if generic := strings.IndexByte(name, '['); generic >= 0 {
		return path.Base(name[:generic]) + name[generic:]
	}
	return path.Base(name)
}

// sourceFile returns the file that declares fn, as stack frames spell it.
func sourceFile(fn any) string {
	file, _ := runtime.FuncForPC(Address(fn)).FileLine(Address(fn))
	return file
}

// libraryRoot is the folder of aio's module, with a final slash.
var libraryRoot = sync.OnceValue(func() string {
	file := sourceFile(Here)
	return file[:strings.LastIndex(file, "/internal/")+1]
})

// standardRoot is the folder of the standard library, with a final slash. It is empty in a build with -trimpath.
var standardRoot = sync.OnceValue(func() string {
	file := sourceFile(strings.Cut)
	return file[:strings.LastIndex(file, "strings/")]
})

// IsUsers reports whether a source file is neither aio's nor the standard library's.
func IsUsers(file string) bool { return !inLibrary(file) && !inStandardLibrary(file) }

// CalledByDependency reports whether the caller's stack has a frame from the module cache or a vendor folder, other than
// aio's and the standard library's.
func CalledByDependency() bool {
	for frame := range frames(Callers()) {
		if (strings.Contains(frame.File, "@v") || strings.Contains(frame.File, "/vendor/")) && IsUsers(frame.File) {
			return true
		}
	}
	return false
}

// inLibrary goes by the file, because a closure that is inlined into the user's function takes that function's name.
func inLibrary(file string) bool {
	rest, ok := strings.CutPrefix(file, libraryRoot())
	return ok && !strings.HasPrefix(rest, "examples/") && !strings.HasPrefix(rest, "specs/") && !strings.HasSuffix(rest, "_test.go")
}

func inStandardLibrary(file string) bool {
	if root := standardRoot(); root != "" {
		return strings.HasPrefix(file, root)
	}
	// With -trimpath a file is named by its import path, and only the main module's may lack a domain.
	first, _, _ := strings.Cut(file, "/")
	return !strings.Contains(first, ".") && first != "command-line-arguments" && !strings.HasPrefix(file, buildInfo().Main.Path+"/")
}

// inDependency reports whether file is in the module cache, whose folders end in a version, or in a vendor folder.
func inDependency(file string) bool {
	return versioned.MatchString(file) || strings.Contains(file, "/vendor/")
}

var versioned = regexp.MustCompile(`@v\d+\.\d+\.\d+[^/]*/`)

// inMainPackage reports whether function is of package main or, in a test, of the package under test or its tests.
func inMainPackage(function string) bool {
	tested := strings.TrimSuffix(buildInfo().Path, ".test")
	return strings.HasPrefix(function, "main.") || strings.HasPrefix(function, tested+".") || strings.HasPrefix(function, tested+"_test.")
}

var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info
	}
	return new(debug.BuildInfo)
})
