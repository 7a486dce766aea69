package servers_test

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

func bulk(s string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s) }

func command(words ...string) string {
	s := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		s += bulk(word)
	}
	return s
}

func lines(text ...string) string { return strings.Join(text, "\r\n") + "\r\n" }

const (
	notInteger = "-ERR value is not an integer or out of range"
	badExpiry  = "-ERR invalid expire time in 'set' command"
	syntax     = "-ERR syntax error"
	unbalanced = "-ERR Protocol error: unbalanced quotes in request"
	badCount   = "-ERR Protocol error: invalid multibulk length"
	badLength  = "-ERR Protocol error: invalid bulk length"
)

func arity(name string) string { return "-ERR wrong number of arguments for '" + name + "' command" }

// dialogues are everything that a client sends and gets. None depends on another's keys.
var dialogues = []struct{ about, request, reply string }{
	{"PING in any case", lines("PING", "ping", "PiNg hi") + command("ping", ""), lines("+PONG", "+PONG") + bulk("hi") + bulk("")},
	{"GET, SET and DEL", lines("GET a", "SET a 1", "SET b 2", "GET a", "DEL a b a c", "GET a"),
		lines("$-1", "+OK", "+OK", "$1", "1", ":2", "$-1")},
	{"binary keys and values", command("SET", pattern(300), pattern(999)) + command("GET", pattern(300)), lines("+OK") + bulk(pattern(999))},
	{"an empty key and value", command("SET", "", "") + command("GET", ""), lines("+OK") + bulk("")},
	{"overwriting", lines("SET o abc", "GET o", "SET o xyz", "GET o", "SET o q", "GET o"),
		lines("+OK", "$3", "abc", "+OK", "$3", "xyz", "+OK", "$1", "q")},
	{"INCR", lines("INCR n", "INCR n", "SET n -1", "INCR n", "SET n 99999999", "INCR n", "GET n"),
		lines(":1", ":2", "+OK", ":0", "+OK", ":100000000", "$9", "100000000")},
	{"INCR at both ends of the range", lines("SET m 9223372036854775806", "INCR m", "INCR m", "GET m", "SET m -9223372036854775808", "INCR m"),
		lines("+OK", ":9223372036854775807", "-ERR increment or decrement would overflow", "$19", "9223372036854775807",
			"+OK", ":-9223372036854775807")},
	{"INCR of what is no integer", incrOfEach("", "x", "1.5", " 1", "1 ", "+1", "01", "-0", "-", "1_0",
		"9223372036854775808", "-9223372036854775809", "18446744073709551617"), strings.Repeat(lines("+OK", notInteger), 13)},
	{"an expiry that is not positive, or too late", lines("SET e v EX 0", "SET e v PX -1", "SET e v EX 9223372036854776",
		"SET e v EX 9223372036854775", "SET e v PX 9223372036854775807", "GET e"), strings.Repeat(lines(badExpiry), 5) + lines("$-1")},
	{"an expiry past the range of a Duration", lines("SET h v ex 9223372037", "GET h", "SET h v px 9000000000000000000", "GET h"),
		strings.Repeat(lines("+OK", "$1", "v"), 2)},
	{"a malformed expiry", lines("SET f v EX", "SET f v EX 1 PX 1", "SET f v ZZ 1", "SET f v EX 1.5", "SET f v PX 99999999999999999999", "GET f"),
		lines(syntax, syntax, syntax, notInteger, notInteger, "$-1")},
	{"the wrong number of arguments", lines("GET", "GET a b", "SET a", "DEL", "INCR", "PING a b"),
		lines(arity("get"), arity("get"), arity("set"), arity("del"), arity("incr"), arity("ping"))},
	{"empty requests", "\r\n\n  \r\n*0\r\n*-1\r\n \tPING \n", lines("+PONG")},
	{"double quotes", lines(`PING "a b\x41\xzz\n\t\"\\\q'"`, `PING ""`, `PING a"b c"`), bulk("a bAxzz\n\t\"\\q'") + bulk("") + bulk("ab c")},
	{"single quotes", lines(`PING 'a\n\'"'`, `SET 'q k' "v" `, `GET "q k"`), bulk(`a\n'"`) + lines("+OK") + bulk("v")},
	{"QUIT", lines("PING", "quit now", "PING"), lines("+PONG", "+OK")},
	{"an HTTP request", lines("POST / HTTP/1.1", "", "PING"), ""},
	{"an HTTP header", lines("Host: localhost", "PING"), ""},
	{"an unclosed quote", lines("PING", `PING "a\"`, "PING"), lines("+PONG", unbalanced)},
	{"text after a quote", lines(`PING 'a'b`, "PING"), lines(unbalanced)},
	{"a count that is no number", lines("*x", "PING"), lines(badCount)},
	{"an absurd count", lines("*9223372036854775807", "PING"), lines(badCount)},
	{"a negative length", lines("*1", "$-1", "PING"), lines(badLength)},
	{"a length past 512 MiB", lines("*1", "$536870913", "PING"), lines(badLength)},
	{"a request that breaks off", lines("PING", "*2", "$3", "GET", "$5", "a"), lines("+PONG")},
}

func incrOfEach(values ...string) (request string) {
	for _, v := range values {
		request += command("SET", "i", v) + command("INCR", "i")
	}
	return request
}

func converse(conn net.Conn, request string) string {
	GinkgoHelper()
	send(conn, request)
	_ = conn.(interface{ CloseWrite() error }).CloseWrite() // the server may have closed already
	reply, err := io.ReadAll(conn)
	Expect(err).NotTo(HaveOccurred())
	return string(reply)
}

var _ = Describe("kv's replies", func() {
	for _, d := range dialogues {
		It("are right for "+d.about, func() {
			Expect(converse(launch.Dial(serve("kv").Addr), d.request)).To(Equal(d.reply))
		})
	}

	It("are those of redis-server", func() {
		needTool("redis-server")
		dir := GinkgoT().TempDir()
		socket := filepath.Join(dir, "s")
		launch.Start(exec.Command("redis-server", "--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir))
		for _, d := range dialogues {
			var conn net.Conn
			Eventually(func() (err error) { conn, err = net.Dial("unix", socket); return err }).Should(Succeed())
			DeferCleanup(conn.Close)
			Expect(conn.SetDeadline(time.Now().Add(launch.Patience))).To(Succeed())
			Expect(converse(conn, d.request)).To(Equal(d.reply), d.about)
		}
	})
})
