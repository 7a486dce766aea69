package asyncspec

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

// getter returns what a probe matches.
type getter func() (any, error)

func isFunc(v any) bool { return reflect.ValueOf(v).Kind() == reflect.Func }

func getterOf(ctx context.Context, op string, actual any) (getter, error) {
	if !isFunc(actual) {
		return func() (any, error) { return actual, nil }, nil
	}
	fn := reflect.ValueOf(actual)
	var args []reflect.Value
	takes := func(t reflect.Type) bool { return len(args) < fn.Type().NumIn() && fn.Type().In(len(args)) == t }
	takesGomega := takes(reflect.TypeFor[gomega.Gomega]())
	if takesGomega {
		args = append(args, reflect.ValueOf(gomega.NewGomega(endProbe)))
	}
	if takes(reflect.TypeFor[context.Context]()) {
		args = append(args, reflect.ValueOf(ctx))
	}
	if fn.IsNil() || len(args) != fn.Type().NumIn() || fn.Type().NumOut() == 0 && !takesGomega {
		return nil, fmt.Errorf("%s: cannot poll this %T; pass a function that returns a value or takes a Gomega, "+
			"and takes nothing else but a context", op, actual)
	}
	return func() (value any, err error) {
		defer func() {
			switch failure := recover().(type) {
			case nil:
			case probeFailure:
				if fn.Type().NumOut() == 0 {
					value = failure
				} else {
					err = failure
				}
			default:
				panic(failure)
			}
		}()
		return firstOf(fn.Call(args))
	}, nil
}

// probeFailure is a failed assertion of the Gomega that a polled function is given.
type probeFailure string

func (f probeFailure) Error() string { return string(f) }

// FormattedGomegaError has the matcher Succeed print f as it is.
func (f probeFailure) FormattedGomegaError() string { return string(f) }

func endProbe(message string, callerSkip ...int) {
	skip := 1
	if len(callerSkip) > 0 {
		skip += callerSkip[0]
	}
	_, file, line, _ := runtime.Caller(skip)
	panic(probeFailure(fmt.Sprintf("The function failed at %s:%d with:\n%s", file, line, message)))
}

// firstOf returns the first of a function's results, and an error unless the others are zero.
func firstOf(results []reflect.Value) (any, error) {
	if len(results) == 0 {
		return nil, nil
	}
	for i, extra := range results[1:] {
		if err, ok := extra.Interface().(error); ok && !extra.IsZero() {
			return nil, fmt.Errorf("the function returned an error: %w", err)
		}
		if !extra.IsZero() {
			return nil, fmt.Errorf("the function's result %d is not zero: %s", i+2, formatValue(extra.Interface()))
		}
	}
	first := results[0].Interface()
	if s, ok := first.(signal); ok {
		return nil, s
	}
	return first, nil
}

// signal is what Gomega's StopTrying and TryAgainAfter return.
type signal interface {
	error
	IsStopTrying() bool
	IsSuccessful() bool
	TryAgainDuration() time.Duration
}

// probe is one look at what an Assertion polls.
type probe struct {
	matcher types.GomegaMatcher
	want    bool
	value   any
	err     error // of the function or the matcher
	passed  bool

	// These are set by a signal.
	stop, successfully bool
	retryAfter         time.Duration
}

func takeProbe(get getter, matcher types.GomegaMatcher, want bool) (p probe) {
	p.matcher, p.want = matcher, want
	defer func() {
		switch value := recover().(type) {
		case nil:
		case signal:
			p.err = value
		default:
			panic(value)
		}
		if s, ok := errors.AsType[signal](p.err); ok {
			p.stop, p.successfully, p.retryAfter = s.IsStopTrying(), s.IsSuccessful(), s.TryAgainDuration()
		}
	}()
	if p.value, p.err = get(); p.err == nil {
		var matched bool
		matched, p.err = matcher.Match(p.value)
		p.passed = p.err == nil && matched == want
	}
	return p
}

func (p probe) message() string {
	switch {
	case p.err != nil:
		return p.err.Error()
	case p.passed:
		return "The last probe had passed."
	case p.want:
		return p.matcher.FailureMessage(p.value)
	}
	return p.matcher.NegatedFailureMessage(p.value)
}
