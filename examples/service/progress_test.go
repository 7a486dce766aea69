package main

import (
	"context"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// watch opens the WebSocket. Nothing may happen in the service meanwhile, or the dialer could read ahead.
func (p *process) watch() net.Conn {
	GinkgoHelper()
	conn, readAhead, _, err := ws.Dialer{Timeout: patience}.Dial(context.Background(), "ws://"+p.address+"/progress")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(conn.Close)
	Expect(readAhead).To(BeNil())
	Expect(conn.SetDeadline(time.Now().Add(patience))).To(Succeed())
	return conn
}

func closeCode(conn net.Conn) ws.StatusCode {
	GinkgoHelper()
	messages := must(wsutil.ReadServerMessage(conn, nil))
	Expect(messages).To(ConsistOf(HaveField("OpCode", ws.OpClose)))
	code, _ := ws.ParseCloseFrameData(messages[0].Payload)
	return code
}

var _ = Describe("A watcher", func() {
	var p *process
	var conn net.Conn
	BeforeEach(func() {
		p = start(newDatabase().flags...)
		conn = p.watch()
	})

	It("hears of an event and of each attempt, and then that the service stops", func() {
		p.subscribe("s", newSubscriber(func(n int, w http.ResponseWriter, _ *http.Request) {
			if n == 1 {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}).url, 100)
		p.post("e1", "{}")
		for _, message := range []string{
			`{"type": "accepted", "event": "e1"}`,
			`{"type": "failed", "event": "e1", "subscriber": "s", "attempt": 1, "error": "the subscriber answered 500"}`,
			`{"type": "delivered", "event": "e1", "subscriber": "s", "attempt": 2}`,
		} {
			Expect(wsutil.ReadServerText(conn)).To(MatchJSON(message))
		}
		p.Signal(syscall.SIGTERM)
		Expect(closeCode(conn)).To(Equal(ws.StatusGoingAway))
		Eventually(p.Session).Should(gexec.Exit(0))
	})

	It("gets an answer to its ping and to its close", func() {
		Expect(wsutil.WriteClientMessage(conn, ws.OpPing, []byte("hello"))).To(Succeed())
		Expect(wsutil.ReadServerMessage(conn, nil)).To(ConsistOf(wsutil.Message{OpCode: ws.OpPong, Payload: []byte("hello")}))
		Expect(wsutil.WriteClientMessage(conn, ws.OpClose, nil)).To(Succeed())
		Expect(closeCode(conn)).To(Equal(ws.StatusNormalClosure))
	})

	DescribeTable("is told what its close frame was",
		func(payload string, code ws.StatusCode) {
			Expect(wsutil.WriteClientMessage(conn, ws.OpClose, []byte(payload))).To(Succeed())
			Expect(closeCode(conn)).To(Equal(code))
		},
		Entry("a code and a reason", "\x03\xe9goodbye", ws.StatusNormalClosure),
		Entry("half a code", "\x03", ws.StatusProtocolError),
		Entry("a code that may not be sent", "\x03\xed", ws.StatusProtocolError),
		Entry("a reason that is not UTF-8", "\x03\xe8\xff", ws.StatusInvalidFramePayloadData),
	)

	It("is closed as soon as it begins a message, whatever size it announces", func() {
		Expect(ws.WriteHeader(conn, ws.Header{Fin: true, OpCode: ws.OpText, Masked: true, Length: 1 << 40})).To(Succeed())
		Expect(closeCode(conn)).To(Equal(ws.StatusUnsupportedData))
	})
})
