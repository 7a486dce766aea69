package callsite

import (
	"bytes"
	"iter"
	"path"
	"reflect"
	"strings"
)

// Frame is a call in a stack trace.
type Frame struct {
	Function []byte // without its arguments; for the go statement, "created by " and a name
	Place    []byte // the file and the line; nil for a note that frames have been left out
}

// Frames yields the frames of one goroutine's stack trace, innermost first. It allocates nothing.
func Frames(stack []byte) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		_, rest, _ := bytes.Cut(stack, []byte("\n"))
		for len(rest) > 0 {
			var f Frame
			f.Function, rest, _ = bytes.Cut(rest, []byte("\n"))
			f.Function, _, _ = bytes.Cut(f.Function, []byte(" in goroutine "))
			if bytes.HasSuffix(f.Function, []byte(")")) {
				f.Function = beforeLast(f.Function, "(")
			}
			if bytes.HasPrefix(rest, []byte("\t")) {
				f.Place, rest, _ = bytes.Cut(rest[1:], []byte("\n"))
				f.Place = beforeLast(f.Place, " +0x")
			}
			if !yield(f) {
				return
			}
		}
	}
}

func beforeLast(text []byte, separator string) []byte {
	if end := bytes.LastIndex(text, []byte(separator)); end >= 0 {
		return text[:end]
	}
	return text
}

var createdBy = []byte("created by ")

// Creator reports whether f is the go statement that started the goroutine.
func (f Frame) Creator() bool { return bytes.HasPrefix(f.Function, createdBy) }

// Internal reports whether f is in one of aio's internal packages, in the coroutine under a task, or in what calls a spec's
// body.
func (f Frame) Internal() bool {
	function := bytes.TrimPrefix(f.Function, createdBy)
	return IsInternal(function) || bytes.HasPrefix(function, []byte("iter.Pull[")) ||
		bytes.Contains(function, []byte("/async/asyncspec.(*spec)."))
}

// internalPrefix is how the name of each function in one of aio's internal packages starts.
var internalPrefix = []byte(strings.TrimSuffix(reflect.TypeFor[Site]().PkgPath(), "debug/callsite"))

// IsInternal reports whether a line of a stack trace names a function in one of aio's internal packages.
func IsInternal(line []byte) bool { return bytes.HasPrefix(line, internalPrefix) }

// UsersLine returns f's place as Site.String does, or "" if that is aio's or the standard library's.
func (f Frame) UsersLine() string {
	if f.Place == nil || !IsUsers(string(beforeLast(f.Place, ":"))) {
		return ""
	}
	return path.Base(string(f.Place))
}

// LineIn is Site.String for a goroutine's stack trace.
func LineIn(stack []byte) string {
	for f := range Frames(stack) {
		if line := f.UsersLine(); line != "" && !f.Creator() {
			return line
		}
	}
	return ""
}
