package examples_test

import (
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("tasks", func() {
	It("interleaves A and B over two seconds", func() {
		stdout, stderr := ends(sleepers["tasks"].session, 0)
		Expect(stdout).To(Equal("A start\nB start\nB end\nA end\n"))
		Expect(stderr).To(BeEmpty())
		Expect(<-sleepers["tasks"].took).To(BeNumerically(">=", 2*time.Second))
	})
})

var _ = Describe("waiter", func() {
	It("hands 12 from one task to the other after four seconds", func() {
		stdout, stderr := ends(sleepers["waiter"].session, 0)
		Expect(stdout).To(Equal("waiting\nwaking\ngot 12\nloop finished\n"))
		Expect(stderr).To(BeEmpty())
		Expect(<-sleepers["waiter"].took).To(BeNumerically(">=", 4*time.Second))
	})
})

var _ = Describe("readiness", func() {
	It("resumes its tasks in the order in which their pipes turn readable", func() {
		if runtime.GOOS == "windows" {
			Skip("the loop has no selector on Windows")
		}
		stdout, stderr := ends(start("readiness"), 0)
		Expect(stdout).To(Equal("A waiting\nB waiting\nC waiting\nB readable\nC readable\nA readable\n"))
		Expect(stderr).To(BeEmpty())
	})
})

var _ = Describe("recipes", func() {
	It("shows each recipe at work", func() {
		stdout, stderr := ends(start("recipes"), 0)
		Expect(strings.Split(strings.TrimSpace(stdout), "\n")).To(HaveExactElements(
			"retry: attempt 3 succeeded",
			HavePrefix("rate limit: 5 calls at 20 a second took "),
			"pool: 10 users shared 3 resources",
		))
		Expect(stderr).To(BeEmpty())
	})
})

var _ = DescribeTable("An example given bad arguments prints its usage", func(name string, args ...string) {
	stdout, stderr := ends(start(name, args...), 2)
	Expect(stdout).To(BeEmpty())
	Expect(stderr).To(HavePrefix("usage: " + name))
},
	Entry("offload without a folder", "offload"),
	Entry("offload with an empty name", "offload", ""),
	Entry("crawler without a URL", "crawler"),
	Entry("crawler with a URL that is not HTTP", "crawler", "file:///"),
	Entry("crawler with a URL that does not parse", "crawler", "http://%"),
	Entry("embedded with a negative expiry", "embedded", "-ttl=-1s"),
)
