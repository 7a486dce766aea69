package asyncspec_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
)

// childVariable names the group of fixtures that a child process runs. A fixture is a spec that fails on purpose.
const childVariable = "ASYNCSPEC_CHILD"

func TestAsyncspec(t *testing.T) {
	if os.Getenv(childVariable) == "plain" {
		RegisterFailHandler(Fail)
		RunSpecs(t, "Fixtures")
		return
	}
	asyncspec.RunSpecs(t, "asyncspec")
}

// fixtures declares the specs of body, but only in the child process of that group.
func fixtures(group string, body func()) bool { //nolint:unparam // For var _ =, as Describe.
	return os.Getenv(childVariable) == group && Describe("fixture", body)
}

// outcome is what became of the fixtures of a child process.
type outcome struct {
	output string
	specs  map[string]types.SpecReport
}

func runChild(group string, env ...string) outcome {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	file := filepath.Join(GinkgoT().TempDir(), "report.json")
	cmd := Command(ctx, os.Args[0], "-ginkgo.no-color", "-ginkgo.focus=^[^ ]+ fixture ", "-ginkgo.json-report="+file)
	cmd.Env = append(append(os.Environ(), childVariable+"="+group, "GORACE=atexit_sleep_ms=0", "AIO_SEED=", "AIO_SEEDS="), env...)
	output, _ := cmd.CombinedOutput()
	Expect(file).To(BeAnExistingFile(), "%s", output)
	Expect(string(output)).NotTo(ContainSubstring("DATA RACE"))
	var reports []types.Report
	Expect(json.Unmarshal(Must(os.ReadFile(file)), &reports)).To(Succeed())
	o := outcome{string(output), map[string]types.SpecReport{}}
	for _, spec := range reports[0].SpecReports {
		if len(spec.ContainerHierarchyTexts) > 0 && spec.ContainerHierarchyTexts[0] == "fixture" {
			o.specs[spec.LeafNodeText] = spec
		}
	}
	return o
}

// child runs a group once, for all the specs that ask.
func child(group string) func() outcome {
	return sync.OnceValue(func() outcome { return runChild(group) })
}

// failure returns the message of a fixture that has failed once, on the line that ends in the comment "// " + name.
func (o outcome) failure(name string) string {
	GinkgoHelper()
	spec := o.specs[name]
	Expect(spec.State).To(Equal(types.SpecStateFailed), "%s: %s", name, spec.Failure.Message)
	Expect(spec.Failure.Location.ContentsOfLine()).To(HaveSuffix("// "+name), spec.Failure.Location.String())
	Expect(spec.AdditionalFailures).To(BeEmpty())
	return spec.Failure.Message
}
