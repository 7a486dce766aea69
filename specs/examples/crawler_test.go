package examples_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

// site is a web site on loopback that notes when each path is asked for.
type site struct {
	*http.ServeMux
	url  string
	mu   sync.Mutex
	hits map[string][]time.Time
}

func newSite() *site {
	s := &site{ServeMux: http.NewServeMux(), hits: map[string][]time.Time{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.hits[r.URL.Path] = append(s.hits[r.URL.Path], time.Now())
		s.mu.Unlock()
		s.ServeHTTP(w, r)
	}))
	DeferCleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) requests() map[string][]time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.hits)
}

// crawl runs the crawler to its end, and returns its lines without the site's address.
func (s *site) crawl(status int, flags ...string) (lines []string, stderr string) {
	GinkgoHelper()
	stdout, stderr := ends(start("crawler", append(flags, s.url)...), status)
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(stdout, s.url, "")), "\n"), stderr
}

func linking(targets ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		for _, target := range targets {
			fmt.Fprintf(w, `<a href="%s">link</a>`, target)
		}
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

var _ = Describe("crawler", func() {
	var s *site
	BeforeEach(func() { s = newSite() })

	It("visits each page of a circular site once, and never leaves it", func() {
		other := newSite()
		s.Handle("/{$}", linking("a", "/a#top", s.url, other.url, "mailto:x", "%zz", "/missing", "/ping", "/away", "/text"))
		s.Handle("/a", linking("/", "dir/b"))
		s.Handle("/dir/b", linking("../a"))
		s.Handle("/ping", http.RedirectHandler("/pong", http.StatusFound))
		s.Handle("/pong", http.RedirectHandler("/ping", http.StatusFound))
		s.Handle("/away", http.RedirectHandler(other.url, http.StatusFound))
		s.HandleFunc("/text", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `no page: <a href="/no">`) })

		lines, stderr := s.crawl(0)
		Expect(lines).To(Equal([]string{"/ 200", "/a 200", "/away 302 to " + other.url, "/dir/b 200", "/missing 404",
			"/ping 302 to /pong", "/pong 302 to /ping", "/text 200"}))
		Expect(stderr).To(HaveSuffix("8 of 8 pages\n"))
		Expect(s.requests()).To(HaveEach(HaveLen(1)))
		Expect(other.requests()).To(BeEmpty())
	})

	It("retries a failing page with a growing wait, and gives up in the end", func() {
		s.Handle("/{$}", linking("/flaky", "/broken"))
		s.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
		s.HandleFunc("/flaky", func(w http.ResponseWriter, _ *http.Request) {
			if len(s.requests()["/flaky"]) < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
		lines, _ := s.crawl(0, "-backoff=40ms")
		Expect(lines).To(Equal([]string{"/ 200", "/broken 500", "/flaky 200"}))
		tries := s.requests()["/broken"]
		Expect(tries).To(HaveLen(3))
		Expect(tries[1].Sub(tries[0])).To(BeNumerically(">=", 40*time.Millisecond))
		Expect(tries[2].Sub(tries[1])).To(BeNumerically(">=", 80*time.Millisecond))
	})

	DescribeTable("times out a slow page", func(slow http.HandlerFunc) {
		s.Handle("/", slow)
		lines, _ := s.crawl(1, "-timeout=50ms", "-attempts=2", "-backoff=1ms")
		Expect(lines).To(ConsistOf(MatchRegexp("^/ failed: .*deadline exceeded")))
	},
		Entry("that never answers", http.HandlerFunc(hang)),
		Entry("that stops half way", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			linking("/more")(w, r)
			w.(http.Flusher).Flush()
			hang(w, r)
		})),
	)

	It("keeps to its limit of requests, and prints what it has found on Ctrl-C", func() {
		s.Handle("/{$}", linking("/1", "/2", "/3", "/4", "/5"))
		s.HandleFunc("/{n}", hang)
		session := start("crawler", "-limit=3", "-timeout=1h", s.url)
		Eventually(s.requests).Should(HaveLen(1 + 3))
		Eventually(session.Err).Should(gbytes.Say("(1 of 6 pages\r){2}"))
		pressCtrlC(session)
		stdout, stderr := ends(session, 1)
		Expect(stdout).To(Equal(s.url + "/ 200\n"))
		Expect(stderr).To(HaveSuffix("\r1 of 6 pages\ncrawler: interrupted\n"))
		Expect(s.requests()).To(HaveLen(1 + 3))
	})

	It("comes to an end on a site of endless pages, each of endless length", func() {
		s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			linking("next/")(w, r)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("filler ", 1000))
			}
		})
		lines, stderr := s.crawl(0, "-max-pages=3")
		Expect(lines).To(Equal([]string{"/ 200", "/next/ 200", "/next/next/ 200"}))
		Expect(stderr).To(ContainSubstring("raise -max-pages"))
	})

	It("refuses a limit below one before it sends anything", func() {
		_, stderr := s.crawl(2, "-limit=0")
		Expect(stderr).To(HavePrefix("usage: crawler"))
		Expect(s.requests()).To(BeEmpty())
	})
})
