package examples_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/specs/internal/launch"
)

var _ = Describe("crawler's memory", func() {
	DescribeTable("stays small on a full page of short links under a long base", func(link func(i int) string) {
		if runtime.GOOS != "linux" {
			Skip("reads Linux's /proc")
		}
		var page strings.Builder
		fmt.Fprintf(&page, `<base href="/%s/">`, strings.Repeat("b", 4000))
		for i := 0; page.Len() < 2<<20; i++ {
			fmt.Fprintf(&page, "<a href=%s>", link(i))
		}
		s := newSite()
		s.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, page.String())
		})
		s.HandleFunc("/", hang)
		p := launch.Start(exec.Command(binaries["crawler"], "-limit=1", "-timeout=1h", s.url))
		Eventually(s.requests, launch.Patience).Should(HaveLen(2))
		Expect(p.Memory("VmHWM")).To(BeNumerically("<", 64<<20))
	},
		Entry("that are all the same", func(int) string { return "x" }),
		Entry("that all differ", func(i int) string { return fmt.Sprint(i) }),
	)

	It("keeps no redirect that is longer than its limit on headers", func() {
		s := newSite()
		s.Handle("/{$}", http.RedirectHandler("/"+strings.Repeat("x", 1<<20), http.StatusFound))
		lines, _ := s.crawl(1, "-attempts=1")
		Expect(lines).To(ConsistOf(MatchRegexp("^/ failed: .*headers exceeded")))
	})

	It("says that it stopped short when one page has more links than -max-pages", func() {
		s := newSite()
		s.Handle("/", linking("/", "/a", "/b", "/c"))
		lines, stderr := s.crawl(0, "-max-pages=2")
		Expect(lines).To(Equal([]string{"/ 200", "/a 200"}))
		Expect(stderr).To(ContainSubstring("raise -max-pages"))
	})
})
