package seeded_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func aiotest(args ...string) (string, error) {
	return run(nil, "go", append([]string{"tool", "aiotest", "-vet=off"}, args...)...)
}

// These build this package again, which is quick only if it was built without -race or -trimpath.
var _ = Describe("go tool aiotest", Label("command"), func() {
	DescribeTable("replays a failure with the command that the report gives", func(args ...string) {
		first, _ := run(nil, os.Args[0], args...)
		command := regexp.MustCompile(`Replay it with (.*)`).FindStringSubmatch(first)
		Expect(command).NotTo(BeEmpty(), first)
		again, err := run([]string{"GOFLAGS=-vet=off", "GINKGO_NO_COLOR=TRUE"}, "sh", "-c", command[1])
		Expect(err).To(HaveOccurred())
		report := regexp.MustCompile(`(?s)Replay it with.*?that it needs[^\n]*\n[^\n]*`)
		Expect(report.FindString(again)).To(And(ContainSubstring("that it needs"), Equal(report.FindString(first))))
		Expect(again).NotTo(MatchRegexp(`Ran \d\d`), "no other spec runs")
	},
		Entry("of a subtest", "-test.run=TestDeadlock"),
		Entry("of a Ginkgo spec", "-test.run=TestSeeded", "-ginkgo.no-color", "-ginkgo.focus=on purpose"),
	)

	It("passes on go test's arguments, output and exit status", func() {
		output, err := aiotest("-json", "-run", "TestDeadlock|TestOutside")
		exit, _ := errors.AsType[*exec.ExitError](err)
		Expect(exit.ExitCode()).To(Equal(1))
		verdicts := map[string]string{}
		for line := range strings.Lines(output) {
			var event struct{ Test, Action string }
			Expect(json.Unmarshal([]byte(line), &event)).To(Succeed(), line)
			verdicts[event.Test] = event.Action
		}
		Expect(verdicts).To(And(HaveKeyWithValue("TestDeadlock", "fail"), HaveKeyWithValue("TestOutside", "pass")))
	})

	It("writes a binary that has the patch", func() {
		binary := filepath.Join(GinkgoT().TempDir(), "seeded.test")
		Expect(aiotest("-c", "-o", binary)).To(BeEmpty())
		output, _ := run(nil, binary, "-test.run=TestDeadlock")
		Expect(output).To(ContainSubstring("belongs to aiotest's runtime"))
	})

	It("leaves nothing in the cache that an ordinary build would use", func() {
		output, err := run(nil, "go", "test", "-vet=off", "-v", "-run", "TestSeeded")
		Expect(err).NotTo(HaveOccurred(), output)
		Expect(output).To(ContainSubstring("--- SKIP: TestSeeded"))
	})
})
