package servers_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

var _ = Describe("The peak memory", func() {
	const peak = "VmHWM"
	BeforeEach(needProc)

	It("of chat keeps to the backlog's limit when the lines are empty", func() {
		p, line := serve("chat"), strings.Repeat("x", 1<<20)+"\n"
		g := gather(p, 4)
		for range 5 { // These fill the sockets, so that the empty lines stay in the server.
			send(g[0], line)
		}
		sendAside(g[0], strings.Repeat("\n", 2<<20))
		heard := bufio.NewReader(g[0])
		for range g[1:] {
			Expect(heard.ReadString('\n')).To(HaveSuffix(" left\n"))
		}
		Expect(p.Memory(peak)).To(BeNumerically("<", 64<<20))
	})

	const size = 128 << 20
	DescribeTable("of kv is little more than a large request", func(name string, count int, options []string, reply string) {
		p, piece := serve("kv"), pattern(64<<10)
		conn := launch.Dial(p.Addr)
		out := bufio.NewWriter(conn)
		fmt.Fprintf(out, "*%d\r\n%s%s", 2+count+len(options), bulk(name), bulk("k"))
		for range count {
			fmt.Fprintf(out, "$%d\r\n", size/count)
			for left := size / count; left > 0; left -= len(piece) {
				_, _ = out.WriteString(piece[:min(left, len(piece))]) // Flush returns the error.
			}
			fmt.Fprint(out, "\r\n")
		}
		for _, option := range options {
			fmt.Fprint(out, bulk(option))
		}
		Expect(out.Flush()).To(Succeed())
		expect(conn, lines(reply))
		Expect(p.Memory(peak)).To(BeNumerically("<", size*3/2))
	},
		Entry("with one value", "SET", 1, []string{"EX", "60"}, "+OK"),
		Entry("with large arguments", "DEL", 128, nil, ":0"),
		Entry("with small arguments", "DEL", 32<<10, nil, ":0"),
	)
})

var _ = Describe("kv's large arguments", func() {
	It("stay as they were when later requests have passed through the connection", func() {
		conn := launch.Dial(serve("kv").Addr)
		key, value, inline := pattern(17<<10), pattern(1<<20+3), strings.Repeat("i", 20<<10)
		sendAside(conn, command("SET", key, value, "EX", "60")+lines("SET inline "+inline)+
			strings.Repeat(lines("PING"), 20_000)+command("GET", key)+lines("GET inline"))
		Expect(io.CopyN(io.Discard, conn, int64(2*len(lines("+OK"))+20_000*len(lines("+PONG"))))).Error().NotTo(HaveOccurred())
		expect(conn, bulk(value)+bulk(inline))
	})
})
