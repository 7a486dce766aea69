package servers_test

import (
	"net"
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

func expectRefusal(naming, name string, args ...string) {
	GinkgoHelper()
	p := launch.Start(example(name, args...))
	Expect(p.ExitCode()).To(Equal(1))
	Expect(p.Stderr.String()).To(And(HavePrefix(name+": "), ContainSubstring(naming)))
}

func awaitClosedPort(addr string) {
	GinkgoHelper()
	Eventually(func() error {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
		}
		return err
	}).Should(HaveOccurred())
}

var _ = DescribeTableSubtree("Every server", func(name string) {
	It("defaults to loopback", func() {
		p := launch.Start(example(name, "-help"))
		Expect(p.ExitCode()).To(BeZero())
		Expect(p.Stderr.String()).To(ContainSubstring(`(default "127.0.0.1:`))
	})

	It("names a malformed address, a port in use and a stray argument", func() {
		expectRefusal("nonsense", name, "-addr", "nonsense")
		expectRefusal("99999", name, "-addr", "127.0.0.1:99999")
		taken := serve(name).Addr
		expectRefusal(taken, name, "-addr", taken)
		expectRefusal(`"stray"`, name, "stray")
	})

	DescribeTable("exits quietly with status 0", func(sig os.Signal) {
		needUnix()
		p := serve(name)
		Expect(p.Signal(sig)).To(Succeed())
		Expect(p.ExitCode()).To(BeZero())
		Expect(p.Stdout.String()).To(Equal("listening on " + p.Addr + "\n"))
		Expect(p.Stderr.String()).To(BeEmpty())
	}, Entry("on Ctrl-C", os.Interrupt), Entry("on SIGTERM", syscall.SIGTERM))
}, Entry("echo", "echo"), Entry("chat", "chat"), Entry("kv", "kv"))

var _ = DescribeTableSubtree("After Ctrl-C", func(name, request, reply string) {
	interrupt := func(grace string) (*launch.Program, net.Conn) {
		needUnix()
		p := serve(name, "-grace", grace)
		conn := launch.Dial(p.Addr)
		send(conn, request)
		expect(conn, reply)
		Expect(p.Signal(os.Interrupt)).To(Succeed())
		awaitClosedPort(p.Addr)
		return p, conn
	}

	It("serves an open connection to its end, and then exits", func() {
		p, conn := interrupt("1h")
		send(conn, request)
		expect(conn, reply)
		conn.Close()
		Expect(p.ExitCode()).To(BeZero())
	})

	It("closes a connection that outstays the grace", func() {
		p, conn := interrupt("20ms")
		expectEnd(conn)
		Expect(p.ExitCode()).To(BeZero())
	})

	It("dies of a second one", func() {
		p, _ := interrupt("1h")
		Eventually(func() error { return p.Signal(syscall.SIGTERM) }).Should(MatchError(os.ErrProcessDone))
		Expect(p.ExitCode()).To(Equal(-1))
	})
}, Entry("echo", "echo", "hello", "hello"), Entry("kv", "kv", "PING\r\n", "+PONG\r\n"))
