package servers_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

var _ = Describe("jobs", func() {
	var dir string
	BeforeEach(func() {
		needUnix()
		dir = GinkgoT().TempDir()
	})
	jobs := func(args ...string) *exec.Cmd {
		cmd := example("jobs", args...)
		cmd.Dir = dir
		return cmd
	}
	outputOf := func(p *launch.Program) []string {
		return strings.Split(strings.TrimSuffix(p.Stdout.String(), "\n"), "\n")
	}
	// lifeline returns a FIFO for a job to open. It reads as ended once every process that inherited it is gone.
	lifeline := func() <-chan error {
		path, ended := filepath.Join(dir, "lifeline"), make(chan error, 1)
		Expect(exec.Command("mkfifo", path).Run()).To(Succeed())
		go func() {
			_, err := os.ReadFile(path)
			ended <- err
		}()
		return ended
	}
	const holdLifeline = "exec 3>lifeline; sleep 60 & "
	// inTime is for a job that must get somewhere before its timeout, which it shows by making the file "ready". It calls start
	// with ever longer timeouts until the job gets there in the first half of one, so a slow machine only makes the spec slow.
	inTime := func(start func(timeout string) *launch.Program) (*launch.Program, time.Duration) {
		GinkgoHelper()
		for timeout := time.Second; ; timeout *= 2 {
			Expect(timeout).To(BeNumerically("<", launch.Patience), "the job never became ready")
			dir = GinkgoT().TempDir()
			half, p := time.Now().Add(timeout/2), start(timeout.String())
			for ready := false; time.Now().Before(half); time.Sleep(time.Millisecond) {
				if ready {
					return p, timeout
				}
				_, err := os.Stat(filepath.Join(dir, "ready"))
				ready = err == nil
			}
			_ = p.Signal(syscall.SIGTERM)
		}
	}

	It("prefixes each line, keeps the two streams apart, and finishes a last line", func() {
		p := launch.Start(jobs(`echo one; echo oops >&2; echo; printf '100%%d'`))
		Expect(p.ExitCode()).To(BeZero())
		Expect(p.Stdout.String()).To(Equal("[1] one\n[1] \n[1] 100%d\n"))
		Expect(p.Stderr.String()).To(Equal("[1] oops\n"))
	})

	It("streams the output of as many jobs as the limit, and starts the next when one ends", func() {
		const gated = "echo started; until [ -e gate ]; do sleep 0.01; done"
		p := launch.Start(jobs("-limit", "2", "-timeout", "30s", gated, gated, "echo started"))
		Eventually(outputOf).WithArguments(p).Should(ConsistOf("[1] started", "[2] started"))
		Consistently(outputOf, 50*time.Millisecond).WithArguments(p).Should(HaveLen(2))
		Expect(os.WriteFile(filepath.Join(dir, "gate"), nil, 0o600)).To(Succeed())
		Expect(p.ExitCode()).To(BeZero())
		Expect(outputOf(p)).To(HaveExactElements(Not(BeEmpty()), Not(BeEmpty()), "[3] started"))
	})

	It("loses, mixes and reorders no line of busy jobs", func() {
		const count = `awk 'BEGIN { for (i = 0; i < 3000; i++) print i }'; exit 1`
		p := launch.Start(jobs("-limit", "3", count, count, count))
		Expect(p.ExitCode()).To(Equal(1))
		next := map[string]int{}
		for _, line := range outputOf(p) {
			job, text, _ := strings.Cut(line, " ")
			Expect(text).To(Equal(fmt.Sprint(next[job])))
			next[job]++
		}
		Expect(next).To(Equal(map[string]int{"[1]": 3000, "[2]": 3000, "[3]": 3000}))
	})

	It("prints a very long line in pieces", func() {
		p := launch.Start(jobs(`printf '%070000d\n' 0`))
		Expect(p.ExitCode()).To(BeZero())
		Expect(outputOf(p)).To(Equal([]string{"[1] " + strings.Repeat("0", 65536), "[1] " + strings.Repeat("0", 70000-65536)}))
	})

	It("names the jobs that fail, and runs the rest", func() {
		p := launch.Start(jobs("-limit", "1", "exit 3", "no-such-program", "echo fine"))
		Expect(p.ExitCode()).To(Equal(1))
		Expect(p.Stdout.String()).To(Equal("[3] fine\n"))
		Expect(p.Stderr.String()).To(MatchRegexp(
			`^\[1\] failed: exit status 3\n\[2\] .*no-such-program.*\n\[2\] failed: exit status 127\njobs: 2 of 3 failed\n$`))
	})

	It("kills a job that is out of time with all that it started, and keeps its last words", func() {
		var ended <-chan error
		p, timeout := inTime(func(timeout string) *launch.Program {
			ended = lifeline()
			return launch.Start(jobs("-timeout", timeout, holdLifeline+"printf unfinished; : >ready; wait"))
		})
		Expect(p.ExitCode()).To(Equal(1))
		Expect(p.Stdout.String()).To(Equal("[1] unfinished\n"))
		Expect(p.Stderr.String()).To(HavePrefix("[1] failed: timed out after %v\n", timeout))
		Eventually(ended).Should(Receive(Succeed()))
	})

	It("does not wait for what a job leaves in the background", func() {
		ended := lifeline()
		Expect(launch.Start(jobs(holdLifeline + "true")).ExitCode()).To(BeZero())
		Eventually(ended).Should(Receive(Succeed()))
	})

	DescribeTable("ends a job whose pipes are held by a process that has left its group", func(escaped string) {
		needTool("setsid")
		// The process ends when its directory is removed, or of a broken pipe.
		p := launch.Start(jobs("-timeout", "10s",
			"setsid sh -c 'touch escaped; "+escaped+"' & until [ -e escaped ]; do sleep 0.01; done; printf last >&2"))
		Expect(p.ExitCode()).To(BeZero())
		Expect(p.Stderr.String()).To(Equal("[1] last\n"))
	},
		Entry("and is silent", "while [ -e escaped ]; do sleep 0.05; done"),
		Entry("and writes now and then", "while echo tick; do sleep 0.05; done"),
		Entry("and writes without pause", "yes $(printf %0999d 0)"),
	)

	DescribeTable("kills its jobs and starts no more", func(sig os.Signal) {
		ended := lifeline()
		p := launch.Start(jobs("-limit", "1", holdLifeline+"echo started; wait", "echo never"))
		Eventually(p.Stdout.String).ShouldNot(BeEmpty())
		Expect(p.Signal(sig)).To(Succeed())
		Expect(p.ExitCode()).To(Equal(1))
		Expect(p.Stdout.String()).To(Equal("[1] started\n"))
		Expect(p.Stderr.String()).To(HavePrefix("jobs: " + sig.String()))
		Eventually(ended).Should(Receive(Succeed()))
	}, Entry("on Ctrl-C", os.Interrupt), Entry("on SIGTERM", syscall.SIGTERM))

	Describe("writing to a pipe", func() {
		start := func(args ...string) (*launch.Program, *os.File) {
			r, w, err := os.Pipe()
			Expect(err).NotTo(HaveOccurred())
			defer w.Close()
			DeferCleanup(func() { _ = r.Close() })
			cmd := jobs(args...)
			cmd.Stdout = w
			return launch.Start(cmd), r
		}

		It("enforces the timeout while nobody reads", func() {
			var ended <-chan error
			var output *os.File
			p, _ := inTime(func(timeout string) (p *launch.Program) {
				ended = lifeline()
				p, output = start("-timeout", timeout, holdLifeline+`: >ready; yes "$(printf %0999d 0)"`)
				return p
			})
			Eventually(ended, launch.Patience).Should(Receive(Succeed()))
			Expect(io.Copy(io.Discard, output)).To(BeNumerically("<", 1<<20))
			Expect(p.ExitCode()).To(Equal(1))
		})

		It("prints all of a job that ended in time, although nobody reads until later", func() {
			const lines, length = 160, 1000 // More than the console takes, and less than it and the job's pipe do.
			var output *os.File
			p, timeout := inTime(func(timeout string) (p *launch.Program) {
				p, output = start("-timeout", timeout, fmt.Sprintf(`yes "$(printf %%0%dd 0)" | head -n %d; : >ready`, length-1, lines))
				return p
			})
			time.Sleep(timeout) // The job's timer had started before it became ready, so it is due by now.
			Expect(io.Copy(io.Discard, output)).To(BeEquivalentTo(lines * (len("[1] ") + length)))
			Expect(p.ExitCode()).To(BeZero(), p.Stderr.String)
		})

		It("kills its jobs when the reader has gone", func() {
			ended := lifeline()
			p, output := start(holdLifeline + "yes")
			output.Close()
			Expect(p.ExitCode()).To(Equal(1))
			Expect(p.Stderr.String()).To(ContainSubstring("broken pipe"))
			Eventually(ended).Should(Receive(Succeed()))
		})
	})

	It("refuses to run nothing, or under a limit that is not positive", func() {
		expectRefusal("no commands", "jobs")
		expectRefusal("-limit is 0", "jobs", "-limit", "0", "true")
		expectRefusal("-timeout is -1s", "jobs", "-timeout", "-1s", "true")
	})
})
