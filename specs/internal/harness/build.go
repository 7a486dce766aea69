package harness

import (
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Build compiles one of the module's programs, such as "examples/echo", with the network back end that the specs were
// built with. It returns the binary, which lasts as long as the current node: call it in a BeforeAll to share it.
func Build(program string) string {
	ginkgo.GinkgoHelper()
	if Under(Wine) { // Wine has no go command, so .ci/platforms has put the program on its PATH.
		return path.Base(program) + ".exe"
	}
	binary := filepath.Join(ginkgo.GinkgoT().TempDir(), path.Base(program)+".exe")
	out, err := exec.Command("go", "build", "-tags", buildSetting("-tags"), "-o", binary, "github.com/aio/aio/"+program).CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), "%s", out)
	return binary
}

// BuiltWith reports whether the specs were built with a tag, or with "race".
func BuiltWith(tag string) bool {
	return buildSetting("-"+tag) == "true" || slices.Contains(strings.Split(buildSetting("-tags"), ","), tag)
}

// SlowIdentity reports whether this build tells goroutines apart by reading a stack trace, which allocates.
func SlowIdentity() bool {
	return BuiltWith("purego") || !slices.Contains([]string{"amd64", "arm64", "386", "arm"}, runtime.GOARCH)
}

func buildSetting(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == key {
				return setting.Value
			}
		}
	}
	return ""
}
