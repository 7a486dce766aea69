// Package examples_test runs the example programs as a user would.
package examples_test

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	. "github.com/aio/aio/specs/internal/harness"
)

func TestExamples(t *testing.T) { Suite(t, "Examples") }

var (
	binaries = map[string]string{}
	sleepers = map[string]*sleeper{}
)

// sleeper is a program that mostly sleeps, and so runs beside the other specs.
type sleeper struct {
	session *gexec.Session
	took    chan time.Duration
}

var _ = BeforeSuite(func() {
	for _, name := range []string{"waiter", "tasks"} {
		binaries[name] = Build("examples/" + name)
		began := time.Now()
		s := &sleeper{start(name), make(chan time.Duration, 1)}
		sleepers[name] = s
		go func() {
			<-s.session.Exited
			s.took <- time.Since(began)
		}()
	}
	for _, name := range []string{"readiness", "offload", "crawler", "embedded", "recipes"} {
		binaries[name] = Build("examples/" + name)
	}
})

func start(name string, args ...string) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(exec.Command(binaries[name], args...), nil, nil)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

// ends waits for a program to exit with status, and returns what it printed.
func ends(session *gexec.Session, status int) (stdout, stderr string) {
	GinkgoHelper()
	session.Wait(30 * time.Second)
	stdout, stderr = string(session.Out.Contents()), string(session.Err.Contents())
	Expect(session.ExitCode()).To(Equal(status), "standard error: %s", stderr)
	return stdout, stderr
}

func pressCtrlC(session *gexec.Session) {
	if runtime.GOOS == "windows" {
		Skip("Windows cannot send a process an interrupt")
	}
	session.Signal(os.Interrupt)
}
