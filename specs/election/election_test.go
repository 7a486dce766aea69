//go:build unix

// Package election_test runs the example as a program. The specs that explore its nodes are beside it, where its
// internal package can be imported.
package election_test

import (
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	. "github.com/aio/aio/specs/internal/harness"
)

func TestElection(t *testing.T) { Suite(t, "election") }

var _ = Describe("examples/election", Ordered, func() {
	var binary string
	BeforeAll(func() { binary = Build("examples/election") })

	start := func(args ...string) *gexec.Session {
		program, err := gexec.Start(exec.Command(binary, args...), GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { program.Kill().Wait() })
		return program
	}

	It("elects a leader on loopback, and another after its restart, and stops on Ctrl-C", func() {
		program := start("-reign", "100ms")
		for _, line := range []string{`node 4 listens on 127\.0\.0\.1:\d+`, `leads term`, `restarts`, `leads term`} {
			Eventually(program).Should(gbytes.Say(line))
		}
		Eventually(program.Interrupt()).Should(gexec.Exit(0))
		Expect(program.Err.Contents()).To(BeEmpty())
	})

	It("refuses a reign that is not positive", func() {
		program := start("-reign", "0")
		Eventually(program).Should(gexec.Exit(2))
		Expect(program.Err).To(gbytes.Say("-reign must be positive"))
	})
})
