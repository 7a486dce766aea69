package servers_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/specs/internal/launch"
)

var _ = Describe("kv", func() {
	var (
		server *launch.Program
		conn   *net.TCPConn
	)
	BeforeEach(func() {
		server = serve("kv")
		conn = launch.Dial(server.Addr)
	})
	ask := func(request, reply string) {
		GinkgoHelper()
		send(conn, request)
		expect(conn, reply)
	}

	It("keeps the connection after an unknown command, and its name on one short line", func() {
		ask(lines("FLY away", "ſet a b"), lines("-ERR unknown command 'FLY'", "-ERR unknown command 'ſet'"))
		ask(command("a\r\n+OK"), lines("-ERR unknown command 'a  +OK'"))
		ask(command(strings.Repeat("x", 5000)), lines("-ERR unknown command '"+strings.Repeat("x", 128)+"'"))
		ask(lines("PING"), lines("+PONG"))
	})

	It("answers a request without waiting for the rest of the next", func() {
		ask("PING\r\n*2\r\n$4\r\nPI", lines("+PONG"))
		ask("NG\r\n$2\r\nhi\r\n", bulk("hi"))
	})

	It("expires keys, except where SET or DEL has cleared the expiry", func() {
		ask(lines("SET px v PX 30", "SET ex v EX 30", "SET kept v PX 30", "SET kept w", "SET later v PX 30", "SET later w EX 99",
			"SET again v PX 30"), strings.Repeat(lines("+OK"), 7))
		send(conn, lines("DEL again", "INCR again"))
		Expect(io.CopyN(io.Discard, conn, int64(len(lines(":1", ":1"))))).Error().NotTo(HaveOccurred())
		time.Sleep(50 * time.Millisecond)
		ask(lines("GET px", "GET ex", "GET kept", "GET later", "GET again"), lines("$-1")+bulk("v")+bulk("w")+bulk("w")+bulk("1"))
	})

	DescribeTable("ends only the connection that sends", func(request, complaint string) {
		bad := launch.Dial(server.Addr)
		send(bad, request)
		expect(bad, lines("-ERR Protocol error: "+complaint))
		expectEnd(bad)
		ask(lines("PING"), lines("+PONG"))
	},
		Entry("too many arguments", lines("*1048577"), "invalid multibulk length"),
		Entry("an argument that is no bulk string", lines("*1", ":1"), "expected '$'"),
		Entry("more than it has announced", lines("*1", "$2", "PING"), "expected CRLF after a bulk string"),
		Entry("a line without end", strings.Repeat("x", 64<<10), "too big inline request"),
		Entry("a request past 513 MiB", "*2\r\n"+bulk(pattern(1<<20))+"$536870912\r\n", "too big request"),
	)

	It("allocates nothing for lengths that are merely claimed", func() {
		needProc()
		before := server.Memory("VmData")
		for range 20 {
			claimant := launch.Dial(server.Addr)
			send(claimant, lines("PING", "*1048576", "$536870912", "a few bytes"))
			expect(claimant, lines("+PONG"))
		}
		ask(lines("PING"), lines("+PONG"))
		Expect(server.Memory("VmData") - before).To(BeNumerically("<", 200<<20)) // threads' stacks count too
	})

	It("stops reading from a client that pipelines without reading, and serves the others", func() {
		ask(command("SET", "k", pattern(1000)), lines("+OK"))
		sendUntilStalled(launch.Dial(server.Addr), strings.Repeat(lines("GET k"), 10_000))
		ask(lines("PING"), lines("+PONG"))
	})

	DescribeTable("never tears a reply that is suspended while its value is overwritten", func(size int) {
		old, fresh, gets := strings.Repeat("o", size), strings.Repeat("n", size), 12<<20/size
		ask(command("SET", "k", old), lines("+OK"))
		slow := launch.Dial(server.Addr)
		send(slow, strings.Repeat(lines("GET k", "INCR answered"), gets))
		replies, counts := bufio.NewReader(slow), bufio.NewReader(conn)
		Expect(replies.Peek(1)).To(BeEquivalentTo("$"))
		// answered returns how many of the GETs the server has got past.
		answered := func() (n int) {
			send(conn, lines("GET answered"))
			if Must(counts.ReadString('\n')) != lines("$-1") {
				n = Must(strconv.Atoi(strings.TrimSpace(Must(counts.ReadString('\n')))))
			}
			return n
		}
		// The server has one loop. If that answers here again and again and gets no further there, the sockets are full.
		before := answered()
		for still := 0; still < 20; still++ {
			if now := answered(); now != before {
				before, still = now, 0
			}
		}
		ask(command("SET", "k", fresh), lines("+OK"))
		after := answered()
		Expect(after).To(BeNumerically("<", gets), "the sockets have taken every reply")

		oldReply, freshReply := bulk(old), bulk(fresh)
		reply := make([]byte, len(oldReply))
		for i := range gets {
			Expect(io.ReadFull(replies, reply)).To(Equal(len(reply)))
			isOld, isFresh := string(reply) == oldReply, string(reply) == freshReply
			Expect(isOld && i <= after || isFresh && i >= max(before, 1)).To(BeTrue(), "reply %d is torn, or of the wrong value", i)
			Expect(replies.ReadString('\n')).To(Equal(lines(fmt.Sprint(":", i+1))))
		}
	}, Entry("small", 16<<10), Entry("just past small", 16<<10+1), Entry("larger than the sockets", 12<<20))

	Describe("under Redis's own tools", func() {
		run := func(tool string, args ...string) string {
			GinkgoHelper()
			needTool(tool)
			host, port, _ := net.SplitHostPort(server.Addr)
			p := launch.Start(exec.Command(tool, append([]string{"-h", host, "-p", port}, args...)...))
			Expect(p.ExitCode()).To(BeZero(), p.Stderr.String)
			return p.Stdout.String()
		}

		It("serves redis-cli", func() {
			Expect(run("redis-cli", "set", "a key", "two\r\nlines", "ex", "60")).To(Equal("OK\n"))
			Expect(run("redis-cli", "get", "a key")).To(Equal("two\r\nlines\n"))
			Expect(run("redis-cli", "del", "a key", "other")).To(Equal("1\n"))
		})

		It("serves redis-benchmark's 500 pipelining clients, and loses no increment", func() {
			report := run("redis-benchmark", "-c", "500", "-P", "16", "-t", "ping,set,get,incr", "-n", "16000", "--csv")
			Expect(report).To(MatchRegexp(`(?s)"PING_INLINE".*"PING_MBULK".*"SET".*"GET".*"INCR"`))
			ask(command("GET", "counter:__rand_int__"), bulk("16000"))
		})
	})
})
