package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("An event", func() {
	var p *process
	BeforeEach(func() { p = start(newDatabase().flags...) })

	It("reaches every subscriber byte for byte, with its id as the idempotency key", func() {
		billing, mail := newSubscriber(nil), newSubscriber(nil)
		p.subscribe("billing", billing.url, 100)
		p.subscribe("mail", mail.url, 100)
		const body = "{\"b\": 1.50,\r\n \"a\": \"é'; -- \\u0000\"}\n"
		accepted := p.send("POST", "/events", body, "Content-Type", "application/json; charset=utf-8")
		Expect(accepted.Status).To(Equal(http.StatusAccepted))
		var event struct{ ID string }
		Expect(json.Unmarshal([]byte(accepted.Body), &event)).To(Succeed())

		Eventually(p.reader("/events/" + event.ID)).Should(MatchJSON(`{"deliveries": [
			{"subscriber": "billing", "delivered": true, "attempts": 1},
			{"subscriber": "mail", "delivered": true, "attempts": 1}]}`))
		for _, s := range []*subscriber{billing, mail} {
			Expect(s.attempts()).To(ConsistOf(And(HaveField("ID", event.ID), HaveField("Body", body))))
		}
	})

	It("may be as large as the limit", func() {
		s := newSubscriber(nil)
		p.subscribe("s", s.url, 100)
		p.post("large", jsonOfSize(256<<10))
		Eventually(s.attempts).Should(ConsistOf(HaveField("Body", HaveLen(256<<10))))
	})

	It("is stored once if it is posted twice, and keeps its key from another body", func() {
		s := newSubscriber(nil)
		p.subscribe("s", s.url, 100)
		p.post("e1", "1")
		Eventually(p.reader("/events/e1")).Should(ContainSubstring(`"delivered":true`))
		p.post("e1", "1")
		Expect(p.send("POST", "/events", "2", "Idempotency-Key", "e1")).To(beRefused(409, "another body"))
		p.post("e2", "2")
		Eventually(s.ids).Should(Equal([]string{"e1", "e2"}))
	})

	It("is sent again, later and with the same key, until the answer is a 2xx", func() {
		s := newSubscriber(func(n int, w http.ResponseWriter, r *http.Request) {
			if n == 1 {
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
			}
		})
		p.subscribe("s", s.url, 100)
		p.post("e1", "{}")
		Eventually(p.reader("/events/e1")).Should(MatchJSON(`{"deliveries": [{"subscriber": "s", "delivered": true, "attempts": 2}]}`))
		Expect(s.ids()).To(Equal([]string{"e1", "e1"}))
		Expect(s.attempts()[1].At.Sub(s.attempts()[0].At)).To(BeNumerically(">", 490*time.Millisecond))
		Expect(p.reader("/subscribers")()).To(ContainSubstring(`"delivered":1,"failed":1`))
	})

	It("follows its subscriber to a new URL", func() {
		p.subscribe("s", newSubscriber(func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(410) }).url, 100)
		p.post("e1", "{}")
		Eventually(p.reader("/events/e1")).Should(ContainSubstring(`"last_error":"the subscriber answered 410"`))
		moved := newSubscriber(nil)
		p.subscribe("s", moved.url, 100)
		Eventually(moved.ids).Should(Equal([]string{"e1"}))
	})

	It("is not held up by a subscriber that hangs, which gets 32 attempts at once", func() {
		hung, quick := newSubscriber(until(nil)), newSubscriber(nil)
		p.subscribe("hung", hung.url, 1000)
		p.subscribe("quick", quick.url, 1000)
		for i := range 50 {
			p.post(fmt.Sprint(i), "{}")
		}
		Eventually(quick.ids).Should(HaveLen(50))
		Eventually(p.reader("/subscribers")).Should(ContainSubstring(`"in_flight":32,"delivered":0`))
	})

	It("that is large waits in the database, while a subscriber that hangs has 1 MiB of others", func() {
		release := make(chan struct{})
		s := newSubscriber(until(release))
		p.subscribe("s", s.url, 1000)
		for i := range 12 {
			p.post(fmt.Sprint(i), jsonOfSize(256<<10))
		}
		Eventually(s.ids).Should(HaveLen(4))
		Expect(p.reader("/subscribers")()).To(ContainSubstring(`"in_flight":4,`))
		close(release)
		Eventually(s.ids).Should(HaveLen(12))
	})

	It("goes through the proxy that HTTP_PROXY names", func() {
		targets := make(chan string, 1)
		proxy := newSubscriber(func(_ int, _ http.ResponseWriter, r *http.Request) { targets <- r.RequestURI })
		GinkgoT().Setenv("HTTP_PROXY", proxy.url)
		GinkgoT().Setenv("NO_PROXY", "")
		GinkgoT().Setenv("no_proxy", "")
		p = start(newDatabase().flags...)
		// Go uses no proxy for 127.0.0.1. This other address also leads to this machine.
		target := strings.Replace(proxy.url, "127.0.0.1", "0.0.0.0", 1) + "/hook"
		p.subscribe("s", target, 100)
		p.post("e1", "{}")
		Eventually(targets).Should(Receive(Equal(target)))
	})

	It("is no longer pending for a subscriber that is removed", func() {
		p.subscribe("s", newSubscriber(until(nil)).url, 100)
		p.post("e1", "{}")
		Expect(p.send("DELETE", "/subscribers/s", "")).To(HaveField("Status", http.StatusNoContent))
		Expect(p.reader("/events/e1")()).To(MatchJSON(`{"deliveries": []}`))
		Expect(p.reader("/subscribers")()).To(MatchJSON(`[]`))
	})

	It("goes out with the password in its subscriber's URL, which the list hides", func() {
		passwords := make(chan string, 1)
		s := newSubscriber(func(_ int, _ http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			passwords <- password
		})
		p.subscribe("s", strings.Replace(s.url, "//", "//user:secret@", 1), 100)
		p.post("e1", "{}")
		Eventually(passwords).Should(Receive(Equal("secret")))
		Expect(p.reader("/subscribers")()).To(ContainSubstring("//user:xxxxx@"))
	})
})
