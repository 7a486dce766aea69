package servers_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

// gather fills a new room with guest1 to guestN.
func gather(p *launch.Program, n int) (guests []*net.TCPConn) {
	GinkgoHelper()
	for i := 1; i <= n; i++ {
		conn := launch.Dial(p.Addr)
		expect(conn, fmt.Sprintf("* welcome, guest%d\n", i))
		for _, earlier := range guests {
			expect(earlier, fmt.Sprintf("* guest%d joined\n", i))
		}
		guests = append(guests, conn)
	}
	return guests
}

var _ = Describe("chat", func() {
	const maxLine = 1 << 20

	It("gives each line to everybody else, and tells who has left", func() {
		g := gather(serve("chat"), 3)
		send(g[0], "hello\r\n100%s\nunfinis")
		expect(g[1], "guest1: hello\nguest1: 100%s\n")
		send(g[1], "hi\n")
		expect(g[0], "guest2: hi\n")
		send(g[0], "hed")
		Expect(g[0].CloseWrite()).To(Succeed())
		expectEnd(g[0])
		expect(g[2], "guest1: hello\nguest1: 100%s\nguest2: hi\nguest1: unfinished\n* guest1 left\n")
	})

	It("strips what would steer a terminal", func() {
		g := gather(serve("chat"), 2)
		send(g[0], "a\rguest9: \x1b[2J\u009b\tñ\n")
		expect(g[1], "guest1: aguest9: [2J\tñ\n")
	})

	DescribeTable("carries a line of 1 MiB, and sends away the author of a longer one", func(excess string) {
		g, line := gather(serve("chat"), 2), strings.Repeat("x", maxLine)
		sendAside(g[0], line+"\r\n"+line+excess)
		expect(g[1], "guest1: "+line+"\n* guest1 left\n")
		expect(g[0], "* a line may have at most 1 MiB\n")
		expectEnd(g[0])
	}, Entry("by one byte", "x\n"), Entry("that never ends", "xx"))

	It("forgets the unfinished line of a client that resets", func() {
		g := gather(serve("chat"), 2)
		send(g[0], "whole\nhal")
		expect(g[1], "guest1: whole\n")
		Expect(g[0].SetLinger(0)).To(Succeed())
		g[0].Close()
		expect(g[1], "* guest1 left\n")
	})

	It("drops a reader that falls behind, while the others miss nothing", func() {
		g, line := gather(serve("chat"), 3), strings.Repeat("x", 256<<10)+"\n"
		heard := bufio.NewReader(g[1])
		for sent := 0; ; sent += len(line) {
			Expect(sent).To(BeNumerically("<", 64<<20), "guest3 is never dropped")
			send(g[0], line)
			got, err := heard.ReadString('\n')
			Expect(err).NotTo(HaveOccurred())
			if got == "* guest3 left\n" {
				Expect(heard.ReadString('\n')).To(Equal("guest1: " + line))
				break
			}
			Expect(got).To(Equal("guest1: " + line))
		}
		Expect(io.Copy(io.Discard, g[2])).To(BeNumerically(">", 0))
	})

	It("says goodbye on Ctrl-C, and does not wait for good on a client that never reads", func() {
		needUnix()
		p, line := serve("chat"), strings.Repeat("x", maxLine)+"\n"
		g := gather(p, 3)
		for range 7 {
			send(g[0], line)
			expect(g[1], "guest1: "+line)
		}
		Expect(p.Signal(os.Interrupt)).To(Succeed())
		expect(g[1], "* the room is closing\n")
		expectEnd(g[1])
		Expect(p.ExitCode()).To(BeZero())
	})

	It("shows its guests' tasks at the -debug address", func() {
		p := serve("chat", "-debug", "127.0.0.1:0")
		gather(p, 1)
		Eventually(p.Stdout.String).Should(MatchRegexp(`tasks at \S+\n`))
		url := regexp.MustCompile(`http://\S+`).FindString(p.Stdout.String())
		Eventually(func(g Gomega) {
			page, err := (&http.Client{Timeout: launch.Patience}).Get(url + "?format=text")
			g.Expect(err).NotTo(HaveOccurred())
			defer page.Body.Close()
			g.Expect(io.ReadAll(page.Body)).To(MatchRegexp(`guest1.*stream\.Conn\.Read`))
		}).Should(Succeed())
	})

	It("names a malformed -debug address", func() {
		expectRefusal("-debug", "chat", "-addr", "127.0.0.1:0", "-debug", "nonsense")
	})
})
