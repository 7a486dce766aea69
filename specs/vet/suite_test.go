package vet_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
)

func TestVet(t *testing.T) { Suite(t, "aiovet") }

const (
	checkout = "../.."
	// The stubs keep these specs quick: on its own, aiovet type-checks every dependency.
	stubs = checkout + "/cmd/aiovet/analyzer/testdata/src/github.com/aio/aio"
)

// aiovet is the path of the installed command.
var aiovet string

var _ = BeforeSuite(func() {
	bin := GinkgoT().TempDir()
	out, ok := workspace{dir: checkout, env: []string{"GOBIN=" + bin}}.run("go", "install", "-buildvcs=false", "./cmd/aiovet")
	Expect(ok).To(BeTrue(), out)

	var err error
	aiovet, err = exec.LookPath(filepath.Join(bin, "aiovet"))
	Expect(err).NotTo(HaveOccurred())
})

// A workspace is a directory to run commands in.
type workspace struct {
	dir string
	env []string
}

// newProject copies the module in testdata/app. It has three dependencies: aio,
// a module replaced by a directory, and one that comes from a module proxy on disk.
func newProject() workspace {
	GinkgoHelper()
	root := GinkgoT().TempDir()
	at := func(name string) string { return filepath.Join(root, name) }

	Expect(os.CopyFS(root, os.DirFS("testdata"))).To(Succeed())
	Expect(os.CopyFS(at("aio"), os.DirFS(stubs))).To(Succeed())
	writeFile(at("aio/go.mod"), "module github.com/aio/aio\ngo 1.26\n")
	writeFile(at("own/go.mod"), "module example.com/own\ngo 1.26\n")
	writeFile(at("app/go.mod"), `module app
go 1.26
require (
	example.com/own v1.0.0
	example.com/thirdparty v1.0.0
	github.com/aio/aio v0.0.0
)
replace example.com/own => ../own
replace github.com/aio/aio => ../aio
`)
	publish(at("proxy"), "example.com/thirdparty", readFile(at("thirdparty/thirdparty.go")))

	return workspace{dir: at("app"), env: []string{
		"GOPROXY=file:///" + filepath.ToSlash(at("proxy")), "GONOPROXY=none", "GOSUMDB=off", "GOWORK=off",
		"GOMODCACHE=" + at("cache"), "GOFLAGS=-mod=mod -modcacherw",
	}}
}

// publish adds version v1.0.0 of a one-file module to a proxy directory.
func publish(proxy, module, source string) {
	GinkgoHelper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create(module + "@v1.0.0/source.go")
	Expect(err).NotTo(HaveOccurred())
	Expect(file.Write([]byte(source))).To(Equal(len(source)))
	Expect(w.Close()).To(Succeed())

	version := filepath.Join(proxy, module, "@v", "v1.0.0")
	writeFile(version+".zip", archive.String())
	writeFile(version+".mod", "module "+module+"\n")
	writeFile(version+".info", `{"Version": "v1.0.0"}`)
}

// run returns a command's output, and whether its exit status was zero.
func (w workspace) run(command ...string) (output string, ok bool) {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.dir, append(os.Environ(), w.env...), time.Second
	out, err := cmd.CombinedOutput()
	Expect(ctx.Err()).NotTo(HaveOccurred())
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Expect(err).NotTo(HaveOccurred())
	}
	return string(out), err == nil
}

func writeFile(path, text string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
}

func readFile(path string) string {
	GinkgoHelper()
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}
