package servers_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/specs/internal/launch"
)

func TestServers(t *testing.T) { Suite(t, "Example programs") }

var binaries = map[string]string{}

var _ = BeforeSuite(func() {
	for _, name := range []string{"echo", "chat", "kv", "jobs"} {
		binaries[name] = Build("examples/" + name)
	}
})

func example(name string, args ...string) *exec.Cmd { return exec.Command(binaries[name], args...) }

func serve(name string, args ...string) *launch.Program {
	GinkgoHelper()
	return launch.Server(example(name, args...))
}

func send(conn net.Conn, text string) {
	GinkgoHelper()
	Expect(io.WriteString(conn, text)).To(Equal(len(text)))
}

// sendAside is send for more than the sockets hold. What it fails to send shows in the replies.
func sendAside(conn net.Conn, text string) {
	go func() { _, _ = io.WriteString(conn, text) }()
}

func expect(conn net.Conn, want string) {
	GinkgoHelper()
	got := make([]byte, len(want))
	n, err := io.ReadFull(conn, got)
	if string(got[:n]) != want {
		Fail(fmt.Sprintf("got %d bytes, %.200q, and the error %v; want %d, %.200q", n, got[:n], err, len(want), want))
	}
}

// expectEnd accepts a reset too, which is how a connection ends that has unread input.
func expectEnd(conn net.Conn) {
	GinkgoHelper()
	rest, err := io.ReadAll(conn)
	Expect(string(rest)).To(BeEmpty())
	Expect(errors.Is(err, os.ErrDeadlineExceeded)).To(BeFalse(), "the connection is still open")
}

// pattern returns n bytes of every value, with a period that no buffer's size shares.
func pattern(n int) string {
	period := make([]byte, 257)
	for i := range period {
		period[i] = byte(i)
	}
	return strings.Repeat(string(period), n/len(period)+1)[:n]
}

func needTool(name string) {
	if _, err := exec.LookPath(name); err != nil {
		Skip(name + " is not installed")
	}
}

func needUnix() {
	if runtime.GOOS == "windows" {
		Skip("needs signals or a POSIX shell")
	}
}

func needProc() {
	if runtime.GOOS != "linux" {
		Skip("reads Linux's /proc")
	}
}
