package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/imports"

	. "github.com/aio/aio/specs/internal/harness"
)

var (
	shownSteps = regexp.MustCompile("(?ms)^```text\n(.*?)^```")
	spacing    = regexp.MustCompile(`[ \t]+|:\d+`)
)

var _ = Describe("The README's test", func() {
	// test returns the output of the given test of the given program.
	test := func(program, test string) (string, error) {
		dir := Must(os.MkdirTemp(".", "_readme"))
		DeferCleanup(os.RemoveAll, dir)
		head := strings.Replace(preamble(), "package page", "package main", 1)
		for name, source := range map[string]string{"main.go": program, "main_test.go": test} {
			path := filepath.Join(dir, name)
			Expect(os.WriteFile(path, Must(imports.Process(path, []byte(head+source), nil)), 0o600)).To(Succeed())
		}
		out, err := exec.Command("go", "test", "-vet=off", "-timeout=2m", "./"+dir).CombinedOutput()
		return string(out), err
	}

	It("fails with the steps that it shows, and passes once the body is read first", func() {
		readme := pages()[root+"/README.md"]
		blocks := goBlock.FindAllStringSubmatch(readme, 2)
		program := blocks[0][1]
		out, err := test(program, blocks[1][1])
		Expect(err).To(HaveOccurred(), out)
		Expect(out).To(ContainSubstring("the seat was sold twice"))
		for line := range strings.Lines(shownSteps.FindStringSubmatch(readme)[1]) {
			Expect(spacing.ReplaceAllString(out, " ")).To(ContainSubstring(spacing.ReplaceAllString(line, " ")), out)
		}

		read, check := regexp.MustCompile(`(?m)^.*io.ReadAll.*\n`).FindString(program), "\t\tif _, taken"
		out, err = test(strings.Replace(strings.Replace(program, read, "", 1), check, read+check, 1), blocks[1][1])
		Expect(err).NotTo(HaveOccurred(), out)
	})
})
