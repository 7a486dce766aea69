package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/imports"

	. "github.com/aio/aio/specs/internal/harness"
)

const (
	root   = "../.."
	module = "github.com/aio/aio"
)

var (
	goBlock       = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	packageClause = regexp.MustCompile(`(?m)^package \w+`)
	localLink     = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
)

func TestDocs(t *testing.T) { Suite(t, "The manual") }

// pages returns the text of each page by its path.
func pages() map[string]string {
	paths, err := filepath.Glob(root + "/docs/*.md")
	Expect(err).NotTo(HaveOccurred())
	texts := map[string]string{}
	for _, path := range append(paths, root+"/README.md") {
		text, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		texts[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

func goCommand(args ...string) string {
	GinkgoHelper()
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
	return string(out)
}

func publicPackages() (paths []string) {
	for path := range strings.FieldsSeq(goCommand("list", "./...")) {
		if !regexp.MustCompile(`/(internal|specs|examples|cmd)/`).MatchString(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// preamble imports all that a fragment may use. What it does not use is taken out again.
func preamble() string {
	text := "package page\n\nimport (\n. \"github.com/onsi/ginkgo/v2\"\n. \"github.com/onsi/gomega\"\n"
	for _, path := range publicPackages() {
		text += fmt.Sprintf("%q\n", path)
	}
	return text + ")\n\nvar _, _ = Describe, Expect\n\n"
}

var _ = Describe("The manual", func() {
	It("has only Go blocks that compile", func() {
		// Inside the module, so that it sees this checkout. Patterns such as ./... skip a name that begins with "_".
		dir, err := os.MkdirTemp(".", "_blocks")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(os.RemoveAll, dir)
		vet, head := []string{"vet"}, preamble()
		add := func(name string, source []byte) {
			Expect(os.Mkdir(filepath.Join(dir, name), 0o750)).To(Succeed())
			Expect(os.WriteFile(filepath.Join(dir, name, "block.go"), source, 0o600)).To(Succeed())
			vet = append(vet, "./specs/docs/"+filepath.Base(dir)+"/"+name)
		}
		for path, text := range pages() {
			name, fragments := strings.TrimSuffix(filepath.Base(path), ".md"), ""
			for i, block := range goBlock.FindAllStringSubmatch(text, -1) {
				if packageClause.MatchString(block[1]) {
					add(fmt.Sprint(name, i), []byte(block[1]))
				} else {
					fragments += block[1] + "\n"
				}
			}
			if fragments != "" {
				source, err := imports.Process(filepath.Join(dir, name+".go"), []byte(head+fragments), nil)
				Expect(err).NotTo(HaveOccurred(), path)
				add(name, source)
			}
		}
		Expect(len(vet)).To(BeNumerically(">", 5))
		goCommand(vet...)
	})

	It("has only links that lead somewhere", func() {
		for path, text := range pages() {
			for _, link := range localLink.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(text, ""), -1) {
				Expect(filepath.Join(filepath.Dir(path), link[1])).To(BeAnExistingFile(), path)
			}
		}
	})
})

var _ = Describe("The public packages", func() {
	It("import only the standard library and x/sys, and net/http or testing only where that is their job", func() {
		job := map[string][]string{
			"net/http": {module + "/async/inspect", module + "/async/web"},
			"testing":  {module + "/loopimpl/looptest", module + "/async/asynctest"},
		}
		listing := goCommand(append([]string{"list", "-f", `{{.ImportPath}} {{join .Deps " "}}`}, publicPackages()...)...)
		for line := range strings.Lines(listing) {
			paths := strings.Fields(line)
			if paths[0] == module+"/async/asyncspec" { // It is for Ginkgo, which imports all of these.
				continue
			}
			for _, dep := range paths[1:] {
				if owners, special := job[dep]; special {
					Expect(paths[0]).To(BeElementOf(owners), "an importer of "+dep)
				}
				if domain, _, _ := strings.Cut(dep, "/"); strings.Contains(domain, ".") {
					Expect(dep).To(Or(HavePrefix(module), HavePrefix("golang.org/x/sys/")), paths[0])
				}
			}
		}
	})
})
