// Package launch runs the example programs for specs, as their users do: as processes.
package launch

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Patience bounds whatever should happen at once.
const Patience = 20 * time.Second

// Output is what a program has written so far.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Program is a running process. It is killed at the end of the current node.
type Program struct {
	*os.Process
	Stdout, Stderr Output
	Addr           string // of a server

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts cmd, and collects its standard error and, unless cmd has set it, its standard output.
func Start(cmd *exec.Cmd) *Program {
	ginkgo.GinkgoHelper()
	p := &Program{cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = &p.Stderr
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Stdout
	}
	gomega.Expect(cmd.Start()).To(gomega.Succeed())
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // ExitCode tells
		close(p.exited)
	}()
	ginkgo.DeferCleanup(func() {
		_ = p.Kill()
		<-p.exited
	})
	return p
}

var listening = regexp.MustCompile(`^listening on (127\.0\.0\.1:\d+)\n`)

// Server starts cmd on a free loopback port, and returns when it listens.
func Server(cmd *exec.Cmd) *Program {
	ginkgo.GinkgoHelper()
	cmd.Args = append(cmd.Args, "-addr", "127.0.0.1:0")
	p := Start(cmd)
	gomega.Eventually(p.Stdout.String, Patience).Should(gomega.MatchRegexp(listening.String()), p.Stderr.String)
	p.Addr = listening.FindStringSubmatch(p.Stdout.String())[1]
	return p
}

// ExitCode waits for the program to end.
func (p *Program) ExitCode() int {
	ginkgo.GinkgoHelper()
	gomega.Eventually(p.exited, Patience).Should(gomega.BeClosed(), "the program's exit")
	return p.cmd.ProcessState.ExitCode()
}

// Dial returns a connection that has a deadline, and is closed at the end of the current node.
func Dial(addr string) *net.TCPConn {
	ginkgo.GinkgoHelper()
	conn, err := net.DialTimeout("tcp", addr, Patience)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(func() { _ = conn.Close() })
	gomega.Expect(conn.SetDeadline(time.Now().Add(Patience))).To(gomega.Succeed())
	return conn.(*net.TCPConn)
}
