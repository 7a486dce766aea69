//go:build unix

package examples_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"golang.org/x/sys/unix"
)

var _ = Describe("offload", func() {
	var dir string
	BeforeEach(func() { dir = GinkgoT().TempDir() })

	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o644)).To(Succeed())
		return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), path)
	}

	It("agrees with sha256sum on a part of Go's source", func() {
		if _, err := exec.LookPath("sha256sum"); err != nil {
			Skip("sha256sum is not installed")
		}
		goroot, err := exec.Command("go", "env", "GOROOT").Output()
		Expect(err).NotTo(HaveOccurred())
		tree := filepath.Join(strings.TrimSpace(string(goroot)), "src", "net")
		want, err := exec.Command("find", tree, "-type", "f", "-exec", "sha256sum", "{}", "+").Output()
		Expect(err).NotTo(HaveOccurred())
		stdout, _ := ends(start("offload", tree), 0)
		Expect(slices.Sorted(strings.Lines(stdout))).To(Equal(slices.Sorted(strings.Lines(string(want)))))
	})

	It("prints files in the order of their names, though the first takes longest", func() {
		want := write("a", strings.Repeat("x", 8<<20)) + write("b/empty", "") + write("c", "abc")
		stdout, stderr := ends(start("offload", dir), 0)
		Expect(stdout).To(Equal(want))
		Expect(stderr).To(HaveSuffix("3 hashed, 0 failed\n"))
	})

	It("escapes odd names as sha256sum does", func() {
		write("a\\b\nc\rd %s", "abc")
		stdout, _ := ends(start("offload", dir), 0)
		Expect(stdout).To(Equal(`\ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  ` + dir + `/a\\b\nc\rd %s` + "\n"))
	})

	It("follows a link that it is given, but no link or pipe that it finds", func() {
		line := write("real/file", "abc")
		Expect(unix.Mkfifo(filepath.Join(dir, "real/pipe"), 0o644)).To(Succeed())
		for name, target := range map[string]string{"link": "real", "real/cycle": ".", "real/twin": "file", "real/broken": "x"} {
			Expect(os.Symlink(target, filepath.Join(dir, name))).To(Succeed())
		}
		stdout, _ := ends(start("offload", filepath.Join(dir, "link")), 0)
		Expect(stdout).To(Equal(strings.Replace(line, "/real/file", "/link/file", 1)))
	})

	It("reports a file that it cannot open, and goes on", func() {
		if runtime.GOOS != "linux" {
			Skip("the limit on a path's length is Linux's")
		}
		// Permissions do not stop root, but a path of more than 4096 bytes does.
		deep := strings.Repeat("d/", (4000-len(dir))/2)
		want := write("a", "first") + write(deep+"b", "deep") + write("z", "last")
		folder, err := os.OpenRoot(filepath.Join(dir, deep))
		Expect(err).NotTo(HaveOccurred())
		defer folder.Close()
		Expect(folder.WriteFile(strings.Repeat("n", 200), nil, 0o644)).To(Succeed())

		stdout, stderr := ends(start("offload", dir), 1)
		Expect(stdout).To(Equal(want))
		Expect(stderr).To(And(ContainSubstring("nnn: file name too long\n"), HaveSuffix("3 hashed, 1 failed\n")))
	})

	It("reports a folder that is not there", func() {
		_, stderr := ends(start("offload", filepath.Join(dir, "missing")), 1)
		Expect(stderr).To(ContainSubstring("missing/: no such file or directory"))
	})

	It("redraws its progress during a huge file, and stops in the middle of it on Ctrl-C", func() {
		want := write("a", "abc")
		write("huge", "")
		Expect(os.Truncate(filepath.Join(dir, "huge"), 1<<38)).To(Succeed())
		session := start("offload", dir)
		Eventually(session.Err).Should(gbytes.Say("(1 hashed, 0 failed\r){2}"))
		pressCtrlC(session)
		stdout, stderr := ends(session, 1)
		Expect(stdout).To(Equal(want))
		Expect(stderr).To(HaveSuffix("\r1 hashed, 0 failed\noffload: interrupted\n"))
	})
})
