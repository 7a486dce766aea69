package launch

import (
	"fmt"
	"os"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Memory returns the bytes of one figure in Linux's /proc/PID/status, such as "RssAnon".
func (p *Program) Memory(figure string) int64 {
	ginkgo.GinkgoHelper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	_, rest, _ := strings.Cut(string(status), figure+":")
	var kib int64
	gomega.Expect(fmt.Sscan(rest, &kib)).To(gomega.Equal(1))
	return kib << 10
}

// Descriptors counts the program's open descriptors, on Linux.
func (p *Program) Descriptors() int {
	ginkgo.GinkgoHelper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Pid))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return len(entries)
}
