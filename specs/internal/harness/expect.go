package harness

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

// ErrBoom is a failure for a spec to plant.
var ErrBoom = errors.New("boom")

// Must returns a call's value, and expects no error.
func Must[T any](v T, err error) T {
	ginkgo.GinkgoHelper()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return v
}

// ErrOf returns the error of a call that also has a value.
func ErrOf[T any](_ T, err error) error { return err }

// ErrOf2 returns the error of a call that also has two values.
func ErrOf2[A, B any](_ A, _ B, err error) error { return err }

// Explain matches an error that names call, gives some cure after a semicolon, and wraps the sentinels.
func Explain(call string, sentinels ...error) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{gomega.MatchError(gomega.MatchRegexp(`\b` + call + `: .+; \w+`))}
	for _, s := range sentinels {
		matchers = append(matchers, gomega.MatchError(s))
	}
	return gomega.And(matchers...)
}

// ExplainCure matches an error that starts with the call's full name, and contains the given words of the cure.
func ExplainCure(call, cure string) types.GomegaMatcher {
	return gomega.MatchError(gomega.And(gomega.HavePrefix(call+": "), gomega.ContainSubstring(cure)))
}

// BeAbout matches a duration of d or up to 100 ms more, which allows for the timers that a seed makes late.
func BeAbout(d time.Duration) types.GomegaMatcher {
	return gomega.And(gomega.BeNumerically(">=", d), gomega.BeNumerically("<", d+100*time.Millisecond))
}

// NextLine returns the place of the line after its call, as "file.go:12".
func NextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", path.Base(file), line+1)
}
