package sched

import (
	"fmt"
	"strings"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/loopimpl"
)

// maxSummarized is how many bytes of a value or an error a summary shows.
const maxSummarized = 200

// Summary describes the outcome of r, which is done, in one line. It does not count as reading r's error.
func Summary[T any](r *Result, value *T) string {
	switch {
	case r.Cancelled():
		return "done, cancelled: " + oneLine(r.err)
	case r.Failed():
		if panicked, ok := r.err.(*loopimpl.PanicError); ok { //nolint:errorlint // Only a bare panic can do without its own text.
			return "done, panicked: " + oneLine(panicked.Value)
		}
		return "done, failed: " + oneLine(r.err)
	}
	if _, valueless := any(value).(*struct{}); valueless {
		return "done"
	}
	return "done: " + oneLine(*value)
}

func oneLine(v any) string {
	text := fmt.Sprint(v)
	if len(text) > maxSummarized {
		text = strings.ToValidUTF8(text[:maxSummarized], "") + "..."
	}
	return errs.Printable(text)
}
