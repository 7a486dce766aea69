package servers_test

import (
	"crypto/tls"
	"io"
	"net"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

// sendUntilStalled repeats text without reading, and expects the server to stop taking it.
func sendUntilStalled(conn net.Conn, text string) {
	GinkgoHelper()
	for sent := 0; sent < 256<<20; sent += len(text) {
		Expect(conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))).To(Succeed())
		if _, err := io.WriteString(conn, text); err != nil {
			Expect(err).To(MatchError(os.ErrDeadlineExceeded))
			return
		}
	}
	Fail("the server takes input without bound")
}

var _ = Describe("echo", func() {
	It("returns every byte in order, and ends after the client's half-close", func() {
		conn, text := launch.Dial(serve("echo").Addr), pattern(4<<20)
		sendAside(conn, text)
		expect(conn, text)
		send(conn, "last")
		Expect(conn.CloseWrite()).To(Succeed())
		Expect(io.ReadAll(conn)).To(BeEquivalentTo("last"))
	})

	It("serves others while a client never reads, and after it resets", func() {
		p := serve("echo")
		deaf, other := launch.Dial(p.Addr), launch.Dial(p.Addr)
		sendUntilStalled(deaf, pattern(64<<10))
		send(other, "one")
		expect(other, "one")
		Expect(deaf.SetLinger(0)).To(Succeed())
		deaf.Close()
		Eventually(p.Stderr.String).Should(ContainSubstring(deaf.LocalAddr().String()))
		send(other, "two")
		expect(other, "two")
	})

	DescribeTable("speaks TLS beside a client that is silent and one that sends garbage", func(version int) {
		flags, trust := launch.Certificate()
		trust.MinVersion, trust.MaxVersion = uint16(version), uint16(version)
		p := serve("echo", flags...)
		launch.Dial(p.Addr)
		send(launch.Dial(p.Addr), "GET / HTTP/1.0\r\n\r\n")
		Eventually(p.Stderr.String).Should(ContainSubstring("TLS handshake"))

		conn, text := tls.Client(launch.Dial(p.Addr), trust), pattern(1<<20)
		sendAside(conn, text)
		expect(conn, text)
		Expect(conn.CloseWrite()).To(Succeed())
		Expect(io.ReadAll(conn)).To(BeEmpty())
	}, Entry("1.2", tls.VersionTLS12), Entry("1.3", tls.VersionTLS13))

	It("refuses half of a key pair, or a missing file", func() {
		expectRefusal("both -cert and -key", "echo", "-cert", "cert.pem")
		expectRefusal("both -cert and -key", "echo", "-key", "key.pem")
		expectRefusal("absent.pem", "echo", "-cert", "absent.pem", "-key", "key.pem")
	})
})
