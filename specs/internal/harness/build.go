package harness

import (
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Build compiles one of the module's programs, such as "examples/echo", with the network back end that the specs were
// built with. It returns the binary, which lasts as long as the current node: call it in a BeforeAll to share it.
func Build(program string) string {
	ginkgo.GinkgoHelper()
	binary := filepath.Join(ginkgo.GinkgoT().TempDir(), path.Base(program)+".exe")
	out, err := exec.Command("go", "build", "-tags", buildTags(), "-o", binary, "github.com/aio/aio/"+program).CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), "%s", out)
	return binary
}

func buildTags() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-tags" {
				return setting.Value
			}
		}
	}
	return ""
}
