package errs

import (
	"context"
	"errors"
	"reflect"
	"slices"
)

// OnlySaysEnded reports whether err says nothing but that ctx ended. errors.Is would not do: it would also accept a
// cancellation joined with a real error. An error of type Failure is a real one, whatever it wraps.
func OnlySaysEnded[Failure error](ctx context.Context, err error) bool {
	ctxErr := ctx.Err()
	// The bare error is the usual one, and the walk would make each of a crowd of cancelled tasks grow its stack.
	return ctxErr != nil && (err == ctxErr || wrapsOnly[Failure](err, ctxErr, context.Cause(ctx))) //nolint:errorlint // See above.
}

func wrapsOnly[Failure error](err, ctxErr, cause error) bool {
	// A nil pointer in an error may panic in Unwrap. That makes the task a failure, and must not end the loop.
	defer func() { _ = recover() }()
	return onlyLeaves[Failure](err, ctxErr, cause)
}

//nolint:errorlint // This walks the tree itself, one level at a time.
func onlyLeaves[Failure error](err, ctxErr, cause error) bool {
	if Same(err, cause) {
		return true
	}
	switch e := err.(type) {
	case Failure:
		return false
	case interface{ Unwrap() error }:
		if inner := e.Unwrap(); inner != nil {
			return onlyLeaves[Failure](inner, ctxErr, cause)
		}
	case interface{ Unwrap() []error }:
		inner := e.Unwrap()
		for _, branch := range inner {
			if branch != nil && !onlyLeaves[Failure](branch, ctxErr, cause) {
				return false
			}
		}
		if len(inner) > 0 {
			return true
		}
	}
	// A leaf may stand for ctxErr through an Is method, as the errors of package net do.
	return errors.Is(err, ctxErr)
}

// Same reports whether a == b. Unlike the operator, it does not panic on an error that is a slice or a map.
func Same(a, b error) bool {
	return reflect.ValueOf(a).Comparable() && a == b //nolint:errorlint // Identity is the question.
}

// Join is errors.Join, except that an error which is given several times counts once, and a single one comes back as it is.
func Join(errs ...error) error {
	first := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if first < 0 {
		return nil
	}
	if !slices.ContainsFunc(errs[first+1:], func(err error) bool { return err != nil && !Same(err, errs[first]) }) {
		return errs[first]
	}
	seen := map[error]bool{}
	return errors.Join(slices.DeleteFunc(slices.Clone(errs), func(err error) bool {
		if !reflect.ValueOf(err).Comparable() {
			return false
		}
		repeated := seen[err]
		seen[err] = true
		return repeated
	})...)
}
