package vet_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTableSubtree("aiovet", func(command func() []string) {
	var project workspace
	vet := func(args ...string) (string, bool) { return project.run(append(command(), args...)...) }

	BeforeEach(func() {
		project = newProject()
		out, ok := project.run("go", "mod", "download", "example.com/thirdparty")
		Expect(ok).To(BeTrue(), out)
	})

	It("fails, naming each line that blocks and its cure, also through the user's other packages and modules", func() {
		out, ok := vet("./blocked")

		var findings []string
		for line := range strings.Lines(out) {
			if !strings.HasPrefix(line, "#") {
				findings = append(findings, line)
			}
		}
		Expect(findings).To(ConsistOf(
			ContainSubstring("blocked.go:15:3: time.Sleep blocks the loop; use async.Sleep"),
			ContainSubstring("blocked.go:16:3: store.Load blocks the loop (channel receive at store.go:5)"),
			ContainSubstring("blocked.go:17:3: own.Wait blocks the loop (channel receive at own.go:3)"),
		))
		Expect(ok).To(BeFalse())
	})

	It("passes in silence on offloaded work, a silenced line, a downloaded module and code without aio", func() {
		out, ok := vet("./quiet", "./store")

		Expect(out).To(BeEmpty())
		Expect(ok).To(BeTrue())
	})

	It("turns time.Sleep into async.Sleep with -fix, and the result compiles", func() {
		out, ok := vet("-fix", "./fixable")
		Expect(ok).To(BeTrue(), out)

		Expect(readFile(filepath.Join(project.dir, "fixable", "poll.go"))).To(SatisfyAll(
			ContainSubstring("if err := async.Sleep(ctx, interval); err != nil {\n\t\treturn status{}, err\n\t}"),
			Not(ContainSubstring("time")),
		))
		out, ok = project.run("go", "build", "./fixable")
		Expect(ok).To(BeTrue(), out)
	})
},
	Entry("on its own", func() []string { return []string{aiovet} }),
	Entry("under go vet", func() []string { return []string{"go", "vet", "-vettool=" + aiovet} }),
)

var _ = Describe("aiovet", func() {
	It("refuses a later Go than the one that built it, in one line that has the cure", func() {
		if runtime.GOOS == "windows" {
			Skip("the stand-in for go is a shell script")
		}
		bin := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\necho go1.999.0\n"), 0o700)).To(Succeed())
		project := newProject()
		project.env = append(project.env, "PATH="+bin)
		out, ok := project.run(aiovet, "./quiet")
		Expect(out).To(MatchRegexp(`^aiovet: .* cannot read the code of go1.999; .*go tool aiovet.*\n$`))
		Expect(ok).To(BeFalse())
	})
})
