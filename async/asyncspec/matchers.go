package asyncspec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	"github.com/onsi/gomega/types"

	"github.com/aio/aio/future"
	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/sched"
)

// ResolveTo matches a task or a future that has succeeded with a value that equals expected or, if expected is a matcher,
// satisfies it. Like the other matchers it does not wait, so await the task first, or poll it with [Eventually]. If there is
// an error instead, ResolveTo counts as having read it.
func ResolveTo(expected any) types.GomegaMatcher {
	inner, isMatcher := expected.(types.GomegaMatcher)
	m := &outcomeMatcher{name: "ResolveTo", wanted: "to resolve to", expected: expected}
	switch {
	case isMatcher:
	case expected == nil:
		inner = gomega.BeNil()
	default:
		inner = gomega.Equal(expected)
	}
	m.match = func(h future.Waitable) (bool, error) {
		if !h.IsDone() || h.Err() != nil {
			return false, nil
		}
		return m.apply(inner, valueOf(h))
	}
	return m
}

// FailWith matches a task or a future that has failed, and counts as having read its error. One that was cancelled has not
// failed; see [BeCancelled]. expected is an error to find with errors.Is, the error's whole text, or a matcher for the error
// or for its text.
func FailWith(expected any) types.GomegaMatcher {
	m := &outcomeMatcher{name: "FailWith", wanted: "to fail with", expected: expected}
	m.match = func(h future.Waitable) (bool, error) {
		inner, isMatcher := expected.(types.GomegaMatcher)
		if !isMatcher {
			inner = gomega.MatchError(expected)
		}
		switch {
		case expected == nil:
			return false, errors.New("asyncspec.FailWith: expected is nil; pass an error, or HaveOccurred() for any")
		case h.Err() == nil || h.Cancelled():
			return false, nil
		}
		matched, err := m.apply(inner, h.Err())
		if matched || !isMatcher {
			return matched, err
		}
		if matched, textErr := inner.Match(h.Err().Error()); textErr == nil && (matched || err != nil) {
			m.subject = h.Err().Error()
			return matched, nil
		}
		return m.apply(inner, h.Err()) // A matcher may remember what it saw last, for its message.
	}
	return m
}

// BePending matches a task or a future that is not done. It reads no error.
func BePending() types.GomegaMatcher {
	return &outcomeMatcher{name: "BePending", wanted: "to be pending", match: func(h future.Waitable) (bool, error) {
		return !h.IsDone(), nil
	}}
}

// BeCancelled matches a task or a future that is done because it was cancelled. If it has failed instead, BeCancelled counts
// as having read its error.
func BeCancelled() types.GomegaMatcher {
	return &outcomeMatcher{name: "BeCancelled", wanted: "to be cancelled", match: func(h future.Waitable) (bool, error) {
		return h.Err() != nil && h.Cancelled(), nil
	}}
}

// outcomeMatcher matches a task or a future.
type outcomeMatcher struct {
	name, wanted string
	expected     any
	match        func(future.Waitable) (bool, error)

	// These are set by the last Match. applied is nil unless that came as far as to match the value or the error.
	wasDone bool
	applied types.GomegaMatcher
	subject any
}

func (m *outcomeMatcher) apply(inner types.GomegaMatcher, subject any) (bool, error) {
	m.applied, m.subject = inner, subject
	return inner.Match(subject)
}

func (m *outcomeMatcher) Match(actual any) (bool, error) {
	h, ok := handleOf(actual)
	if !ok {
		what := fmt.Sprintf("a value of type %T", actual)
		if _, isNil := actual.(future.Waitable); isNil || actual == nil {
			what = "nil"
		}
		return false, fmt.Errorf("asyncspec.%s: %s is not a task or a future; pass what async.Go or async.NewFuture returned", m.name, what)
	}
	m.applied, m.wasDone = nil, h.IsDone()
	return m.match(h)
}

// MatchMayChangeInTheFuture lets Eventually stop polling a handle that is done.
func (m *outcomeMatcher) MatchMayChangeInTheFuture(any) bool { return !m.wasDone }

func (m *outcomeMatcher) FailureMessage(actual any) string {
	if _, isMatcher := m.expected.(types.GomegaMatcher); isMatcher && m.applied != nil {
		return m.message(actual, "") + "\n" + m.applied.FailureMessage(m.subject)
	}
	return m.message(actual, "")
}

func (m *outcomeMatcher) NegatedFailureMessage(actual any) string { return m.message(actual, "not ") }

func (m *outcomeMatcher) message(actual any, not string) string {
	wanted := m.wanted
	switch expected := m.expected.(type) {
	case types.GomegaMatcher:
		wanted += " something that satisfies the matcher"
	case error:
		wanted += fmt.Sprintf(" %q", expected)
	default:
		if m.name == "ResolveTo" || m.name == "FailWith" {
			wanted += " " + formatValue(expected)
		}
	}
	h, _ := handleOf(actual)
	return fmt.Sprintf("Expected %s %s%s,\nbut it %s", nameOf(h), not, wanted, stateOf(h))
}

func handleOf(v any) (future.Waitable, bool) {
	h, ok := v.(future.Waitable)
	return h, ok && sched.ResultOf(h) != nil
}

// formatHandle keeps Gomega from printing the scheduler, which every handle refers to.
func formatHandle(v any) (string, bool) {
	if h, ok := handleOf(v); ok {
		return nameOf(h) + ", which " + stateOf(h), true
	}
	return "", false
}

func nameOf(h future.Waitable) string {
	if t := sched.TaskBehind(h); t != nil {
		return "task " + t.Label()
	}
	return "the future"
}

// stateOf says what h waits for or how it has ended. It does not count as reading the error.
func stateOf(h future.Waitable) string {
	r, t := sched.ResultOf(h), sched.TaskBehind(h)
	switch done := r.IsDone(); {
	case !done && t != nil:
		return introspect.Activity(t)
	case !done:
		return "is pending"
	case r.Cancelled():
		return "was cancelled"
	case r.Failed():
		text, _, _ := strings.Cut(r.Peek().Error(), "\n")
		return fmt.Sprintf("failed with %q", text)
	}
	return "resolved to " + formatValue(valueOf(h))
}

// valueOf returns the value of a handle that has succeeded. No interface has Result for every type of value.
func valueOf(h future.Waitable) any {
	return reflect.ValueOf(h).MethodByName("Result").Call(nil)[0].Interface()
}

func formatValue(v any) string { return format.Object(v, 0) }
