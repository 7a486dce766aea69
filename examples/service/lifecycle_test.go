package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

// expectPrivate checks the mode of a running service's database, its write-ahead log and its shared memory.
func expectPrivate(folder string) {
	GinkgoHelper()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		Expect(must(os.Stat(filepath.Join(folder, "webhooks.db"+suffix))).Mode()).To(Equal(os.FileMode(0o600)))
	}
}

var _ = Describe("Starting", func() {
	It("needs no set-up", func() {
		p := start()
		p.post("e1", "{}")
		Expect(filepath.Join(p.Command.Dir, "webhooks.db")).To(BeARegularFile())
		expectPrivate(p.Command.Dir)
	})

	DescribeTable("fails, and says why",
		func(code int, reason string, flags ...string) {
			session := command("", flags...)
			Eventually(session).Should(gexec.Exit(code))
			Expect(session.Err).To(gbytes.Say(reason))
		},
		Entry("with two databases", 2, "not both", "-sqlite", "a.db", "-postgres", "postgres://"),
		Entry("with an argument", 2, "only flags", "a.db"),
		Entry("with no time to keep events", 2, "-keep must be positive", "-keep", "0s"),
		Entry("in a folder that is missing", 1, "opening the database", "-sqlite", "missing/a.db"),
		Entry("with a malformed URL", 1, "opening the database", "-postgres", "postgres://localhost:port"),
		Entry("on every interface without a token", 1, tokenVariable, "-addr", ":0"),
	)

	It("resumes from a database in format 1", func() {
		db, s := newDatabase(), newSubscriber(nil)
		dump := string(must(os.ReadFile("testdata/format1.sql")))
		must(db.Exec(strings.Replace(dump, "SUBSCRIBER_URL", s.url, 1)))
		p := start(db.flags...)
		Eventually(p.reader("/events/pending")).Should(ContainSubstring(`"delivered":true,"attempts":3`))
		Expect(s.attempts()).To(ConsistOf(HaveField("Body", `{"order":2}`)))
	})

	// The first release wrote testdata/format1, and was killed with the event "pending" in its write-ahead log alone.
	It("opens the first release's files whole, and keeps them from other users", func() {
		folder := GinkgoT().TempDir()
		Expect(os.CopyFS(folder, os.DirFS("testdata/format1"))).To(Succeed())
		p := start("-sqlite", filepath.Join(folder, "webhooks.db"))
		expectPrivate(folder)
		Expect(p.reader("/subscribers")()).To(ContainSubstring(`"name":"billing","url":"http://user:xxxxx@127.0.0.1:0/","rate":7`))
		Expect(p.reader("/events/done")()).To(ContainSubstring(`"delivered":true,"attempts":1`))
		Expect(p.reader("/events/pending")()).To(ContainSubstring(`"subscriber":"billing","delivered":false`))
		for id, body := range map[string]string{"done": `{"order":1}`, "pending": `{"order":"é"}`} {
			Expect(p.send("POST", "/events", "{}", "Idempotency-Key", id)).To(beRefused(409, "another body"))
			p.post(id, body)
		}
	})

	It("refuses a database in a later format", func() {
		db := newDatabase()
		start(db.flags...).Kill().Wait()
		must(db.Exec(`UPDATE webhooks_format SET version = version + 1`))
		session := command("", db.flags...)
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("it has format version 2, and this program knows only version 1"))
	})
})

var _ = Describe("Stopping", func() {
	var db database
	var p *process
	BeforeEach(func() {
		db = newDatabase()
		p = start(db.flags...)
	})

	terminate := func() {
		GinkgoHelper()
		p.Signal(syscall.SIGTERM)
		Eventually(func() error {
			conn, err := net.Dial("tcp", p.address)
			if err == nil {
				conn.Close()
			}
			return err
		}).Should(MatchError(syscall.ECONNREFUSED))
	}

	It("by SIGTERM finishes the request and the attempt that are under way, so that a restart repeats nothing", func() {
		release := make(chan struct{})
		s := newSubscriber(until(release))
		p.subscribe("s", s.url, 100)
		p.post("in-flight", "{}")
		Eventually(s.ids).Should(HaveLen(1))
		conn, in := p.beginPost("late")

		terminate()
		must(io.WriteString(conn, "{}"))
		Expect(http.ReadResponse(in, nil)).To(HaveHTTPStatus(http.StatusAccepted))
		Consistently(p.Session).ShouldNot(gexec.Exit())
		close(release)
		Eventually(p.Session).Should(gexec.Exit(0))
		Expect(p.Err.Contents()).NotTo(ContainSubstring("ERROR"))

		p = start(db.flags...)
		Eventually(p.reader("/events/late")).Should(ContainSubstring(`"delivered":true`))
		Expect(s.ids()).To(Equal([]string{"in-flight", "late"}))
	})

	It("by a second SIGTERM waits for nothing", func() {
		p.beginPost("slow")
		terminate()
		Eventually(func() int { return p.Signal(syscall.SIGTERM).ExitCode() }).Should(Equal(128 + int(syscall.SIGTERM)))
	})

	It("by SIGKILL, three times under load, loses no event that was acknowledged", func() {
		// One subscriber gets events throughout. The other answers nothing, so each kill leaves it a backlog on any machine.
		quick, recovered := newSubscriber(nil), newSubscriber(nil)
		p.subscribe("quick", quick.url, 10_000)
		p.subscribe("hung", newSubscriber(until(nil)).url, 10_000)
		var acknowledged []string
		for round := range 3 {
			acknowledged = append(acknowledged, p.postUntilKilled(fmt.Sprint(round), 100)...)
			p = start(db.flags...)
		}
		p.subscribe("hung", recovered.url, 10_000)
		p.Kill().Wait() // Otherwise the attempts that hang would keep their slots for ten seconds.
		start(db.flags...)
		for _, s := range []*subscriber{quick, recovered} {
			Eventually(func() []string {
				received := s.ids()
				return slices.DeleteFunc(slices.Clone(acknowledged), func(id string) bool { return slices.Contains(received, id) })
			}).Should(BeEmpty())
		}
	})
})

// postUntilKilled posts from several clients, and kills the service when it has acknowledged count events. It returns the id of
// each event that was acknowledged.
func (p *process) postUntilKilled(prefix string, count int) (acknowledged []string) {
	GinkgoHelper()
	var mu sync.Mutex
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := 0; ; i++ {
				id := fmt.Sprintf("%s-%d-%d", prefix, client, i)
				got, err := p.try("POST", "/events", "{}", "Idempotency-Key", id)
				if err != nil || got.Status != http.StatusAccepted {
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, id)
				if len(acknowledged) == count {
					p.Kill()
				}
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	Expect(len(acknowledged)).To(BeNumerically(">=", count))
	Eventually(p.Session).Should(gexec.Exit(128 + int(syscall.SIGKILL)))
	return acknowledged
}

var _ = Describe("A database that stops answering", func() {
	It("gets an event a 503 instead of an acknowledgement, while the service stays up and then recovers", func() {
		db, s := newDatabase(), newSubscriber(nil)
		p := start(db.flags...)
		p.subscribe("s", s.url, 100)

		// This transaction holds SQLite's one write lock, or in PostgreSQL the lock on the event's id.
		tx := must(db.Begin())
		must(tx.Exec(`INSERT INTO events VALUES ('e1', '', 0)`))
		Expect(p.send("POST", "/events", "{}", "Idempotency-Key", "e1")).To(beRefused(503, "send it again"))
		Expect(p.send("GET", "/healthz", "")).To(HaveField("Status", 204))
		Eventually(p.Err).Should(gbytes.Say("ERROR POST /events")) // The log comes through a pipe, which the answer can overtake.
		Expect(tx.Rollback()).To(Succeed())

		p.post("e1", "{}")
		Eventually(s.ids).Should(Equal([]string{"e1"}))
	})
})
