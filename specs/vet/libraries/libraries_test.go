package libraries_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestReportsTheCallsThatWaitAndNoOthers(t *testing.T) {
	g := NewWithT(t)
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", bin, "./cmd/aiovet")
	build.Dir = "../../.."
	out, err := build.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", out)

	var wanted []any
	for _, name := range []string{"service.go", "server.go"} {
		source, err := os.ReadFile(filepath.Join("service", name))
		g.Expect(err).NotTo(HaveOccurred())
		for i, line := range strings.Split(string(source), "\n") {
			if _, text, found := strings.Cut(line, "// want "); found {
				wanted = append(wanted, And(ContainSubstring(fmt.Sprintf("%s:%d:", name, i+1)), ContainSubstring(text)))
			}
		}
	}

	// On its own, aiovet reads the libraries' source and need not compile them.
	vet := exec.CommandContext(t.Context(), filepath.Join(bin, "aiovet"), "./service")
	vet.Env = append(os.Environ(), "GOFLAGS=-tags=planted")
	out, err = vet.CombinedOutput()
	g.Expect(err).To(HaveOccurred())
	g.Expect(strings.Split(strings.TrimSpace(string(out)), "\n")).To(ConsistOf(wanted...))
}
