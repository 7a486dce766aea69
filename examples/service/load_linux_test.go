package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var load = flag.Duration("load", 0, "how long to load the service, on loopback")

// residentMiB returns the memory that the process holds, apart from mapped files.
func (p *process) residentMiB() float64 {
	GinkgoHelper()
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Command.Process.Pid)))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kib float64
	must(fmt.Sscan(rest, &kib))
	return kib / 1024
}

var _ = Describe("Under load", func() {
	It("a backlog of 30 MB for ten subscribers that hang stays in the database", func() {
		p := start(newDatabase().flags...)
		hung := newSubscriber(until(nil))
		for i := range 10 {
			p.subscribe(fmt.Sprint(i), hung.url, 1)
		}
		for i := range 120 {
			p.post(fmt.Sprint(i), jsonOfSize(256<<10))
		}
		// After a restart, the whole backlog is due when each sender reads its first page.
		p.Kill().Wait()
		before := len(hung.ids())
		p = start(p.Command.Args[3:]...)
		Eventually(func() int { return len(hung.ids()) }).Should(BeNumerically(">=", before+20))
		AddReportEntry("MiB", p.residentMiB(), ReportEntryVisibilityFailureOrVerbose)
		Expect(p.residentMiB()).To(BeNumerically("<", 100))
	})

	It("memory stays flat, while one subscriber's backlog grows and a watcher reads nothing", func() {
		if *load == 0 {
			Skip("it needs -load")
		}
		var accepted, refused, delivered atomic.Int64
		sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			delivered.Add(1)
		}))
		DeferCleanup(sink.Close)
		p := start(newDatabase().flags...)
		p.watch()
		p.subscribe("quick", sink.URL, 100_000)
		p.subscribe("hung", newSubscriber(until(nil)).url, 100_000)

		body, end := jsonOfSize(1024), time.Now().Add(*load)
		var clients sync.WaitGroup
		for range 32 {
			clients.Go(func() {
				for time.Now().Before(end) {
					got, err := p.try("POST", "/events", body)
					if err == nil && got.Status == http.StatusAccepted {
						accepted.Add(1)
					} else {
						refused.Add(1)
					}
				}
			})
		}
		readings := make([]float64, 12)
		for i := range readings {
			time.Sleep(*load / time.Duration(len(readings)))
			readings[i] = p.residentMiB()
		}
		clients.Wait()
		AddReportEntry("load", fmt.Sprintf("%d events accepted, %d delivered; MiB: %.1f", accepted.Load(), delivered.Load(), readings))

		Expect(refused.Load()).To(BeZero())
		Expect(slices.Max(readings[6:])).To(BeNumerically("<", 1.2*slices.Max(readings[:6])))
		Eventually(delivered.Load, patience+*load).Should(Equal(accepted.Load()))
	})
})
