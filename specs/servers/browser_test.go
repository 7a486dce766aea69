package servers_test

import (
	"io"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

var _ = Describe("The body of an HTTP request", func() {
	DescribeTable("is not run by kv", func(head string) {
		p := serve("kv")
		browser, conn := launch.Dial(p.Addr), launch.Dial(p.Addr)
		send(browser, head+lines("", "SET k v"))
		_, err := io.ReadAll(browser)
		Expect(err).To(Or(Succeed(), Not(MatchError(os.ErrDeadlineExceeded))), "the connection is still open")
		send(conn, lines("GET k"))
		expect(conn, lines("$-1"))
	},
		Entry("after POST", lines("POST / HTTP/1.1")),
		Entry("after a Host header", lines("PUT / HTTP/1.1", "hOsT: localhost")),
	)

	It("is not said in chat, where a guest may still quote one", func() {
		g := gather(serve("chat"), 3)
		send(g[0], lines("POST /a?b HTTP/1.1", "Host: localhost", "", "hello"))
		expect(g[1], "* guest1 left\n")
		send(g[2], lines("try this:", "GET / HTTP/1.1"))
		expect(g[1], "guest3: try this:\nguest3: GET / HTTP/1.1\n")
	})
})
