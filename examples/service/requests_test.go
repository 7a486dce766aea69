package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// beginPost sends the header of an event with a body of two bytes, and returns when the handler waits for that body.
func (p *process) beginPost(id string) (net.Conn, *bufio.Reader) {
	GinkgoHelper()
	conn := must(net.Dial("tcp", p.address))
	DeferCleanup(conn.Close)
	Expect(conn.SetDeadline(time.Now().Add(patience))).To(Succeed())
	must(fmt.Fprintf(conn, "POST /events HTTP/1.1\r\nHost: service\r\nContent-Type: application/json\r\nContent-Length: 2\r\n"+
		"Idempotency-Key: %s\r\nExpect: 100-continue\r\n\r\n", id))
	in := bufio.NewReader(conn)
	Expect(http.ReadResponse(in, nil)).To(HaveHTTPStatus(http.StatusContinue))
	return conn, in
}

var _ = Describe("A bad request", Ordered, ContinueOnFailure, func() {
	var p *process
	var db database
	BeforeAll(func() {
		db = newDatabase()
		p = start(db.flags...)
	})

	DescribeTable("is told why, and stores nothing",
		func(request, body string, status int, reason string, headers ...string) {
			method, path, _ := strings.Cut(request, " ")
			Expect(p.send(method, path, body, headers...)).To(beRefused(status, reason))
			var rows int
			Expect(db.QueryRow(`SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM subscribers)`).Scan(&rows)).To(Succeed())
			Expect(rows).To(BeZero())
		},
		Entry("no body", "POST /events", "", 400, "not JSON"),
		Entry("broken JSON", "POST /events", `{"a": ]`, 400, "at byte 7"),
		Entry("two values", "POST /events", `{} {}`, 400, "not JSON"),
		Entry("deep nesting", "POST /events", strings.Repeat("[", 100_000), 400, "exceeded max depth"),
		Entry("Latin-1", "POST /events", "\"caf\xe9\"", 400, "not UTF-8"),
		Entry("a form", "POST /events", "a=1", 415, "application/json", "Content-Type", "application/x-www-form-urlencoded"),
		Entry("a body one byte too long", "POST /events", jsonOfSize(256<<10+1), 413, "262144 bytes"),
		Entry("an oversized header", "POST /events", "{}", 431, "Too Large", "Cookie", strings.Repeat("a", 32<<10)),
		Entry("a key with a slash", "POST /events", "{}", 400, "Idempotency-Key must be", "Idempotency-Key", "a/b"),
		Entry("a long key", "POST /events", "{}", 400, "1 to 128", "Idempotency-Key", strings.Repeat("a", 129)),
		Entry("a page of another origin", "POST /events", "{}", 403, "another origin", "Origin", "http://example.com"),
		Entry("a page whose name leads to this machine", "GET /events/e1", "", 403, "use localhost", "Host", "example.com:8080"),
		Entry("a wrong method", "DELETE /events", "", 405, "Not Allowed"),
		Entry("an unknown event", "GET /events/e1", "", 404, "no event e1"),
		Entry("an id with a NUL", "GET /events/a%00", "", 400, "id must be"),
		Entry("a subscriber without a URL", "PUT /subscribers/a", `{}`, 400, "url must be"),
		Entry("a URL without a scheme", "PUT /subscribers/a", `{"url": "localhost:9000"}`, 400, "url must be"),
		Entry("a misspelt field", "PUT /subscribers/a", `{"uri": "http://localhost"}`, 400, "unknown field"),
		Entry("a rate of zero", "PUT /subscribers/a", `{"url": "http://localhost", "rate": 0}`, 400, "rate must be"),
		Entry("a rate with a fraction", "PUT /subscribers/a", `{"url": "http://localhost", "rate": 0.5}`, 400, "whole number"),
		Entry("an unknown subscriber", "DELETE /subscribers/a", "", 404, "no subscriber a"),
		Entry("progress without a WebSocket", "GET /progress", "", 426, "WebSocket client"),
	)

	It("that never sends its body holds up nobody else", func() {
		p.beginPost("slow")
		p.post("quick", "{}")
	})
})

func jsonOfSize(size int) string { return `"` + strings.Repeat("a", size-2) + `"` }

var _ = Describe("A token", func() {
	It("is asked of every request but the health check", func() {
		p := connect(command("secret", newDatabase().flags...))
		Expect(p.send("POST", "/events", "{}")).To(beRefused(401, "Bearer TOKEN"))
		Expect(p.send("GET", "/progress", "", "Authorization", "Bearer wrong")).To(beRefused(401, "Bearer TOKEN"))
		Expect(p.send("POST", "/events", "{}", "Authorization", "Bearer secret")).To(HaveField("Status", 202))
		Expect(p.send("GET", "/healthz", "")).To(HaveField("Status", 204))
	})
})
