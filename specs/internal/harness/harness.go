// Package harness holds the helpers that the spec suites share. It is written to be imported with a dot, beside Ginkgo
// and Gomega. A helper that one suite alone needs stays in that suite, under a name that no other suite uses.
package harness

import (
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
)

// patience is how long a spec waits, in real time, for something that should happen at once.
const patience = 10 * time.Second

var suiteT *testing.T

// Suite runs a package's specs.
func Suite(t *testing.T, name string) {
	t.Helper()
	suiteT = t
	gomega.SetDefaultEventuallyTimeout(patience)
	gomega.SetDefaultEventuallyPollingInterval(2 * time.Millisecond)
	asyncspec.RunSpecs(t, name)
}

// SuiteT returns the test that was given to Suite, for calls such as synctest.Test that take nothing but a *testing.T.
func SuiteT() *testing.T { return suiteT }
