package servers_test

import (
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/specs/internal/launch"
)

var _ = DescribeTable("The rooms example delivers, refuses, keeps its port to itself, and drains on SIGTERM", func(folder string) {
	needUnix()
	binary := Build(folder)
	p := launch.Server(exec.Command(binary))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: launch.Patience}
	rooms := "http://" + p.Addr + "/rooms"
	say := func(room, text string) int {
		resp := Must(client.Post(rooms+room, "text/plain", strings.NewReader(text)))
		defer resp.Body.Close()
		return resp.StatusCode
	}

	var members []io.Reader
	for range 8 {
		resp := Must(client.Get(rooms + "/lobby"))
		defer resp.Body.Close()
		members = append(members, resp.Body)
	}
	Expect(say("/lobby", "two\nlines")).To(Equal(http.StatusOK))
	for _, member := range members {
		ExpectText(member, `data: "two\nlines"`+"\n\n")
	}
	Expect(say("/attic", "anyone?")).To(Equal(http.StatusNotFound))
	Expect(say("/lobby", strings.Repeat("x", 5000))).To(Equal(http.StatusRequestEntityTooLarge))
	list := Must(client.Get(rooms))
	defer list.Body.Close()
	Expect(io.ReadAll(list.Body)).To(MatchJSON(`{"lobby": 8}`))
	Expect(launch.Start(exec.Command(binary, "-addr", p.Addr)).ExitCode()).To(Equal(1))

	Expect(p.Signal(syscall.SIGTERM)).To(Succeed())
	for _, member := range members {
		Expect(io.ReadAll(member)).To(BeEmpty())
	}
	Expect(p.ExitCode()).To(BeZero())
	Expect(p.Stderr.String()).To(BeEmpty())
}, Entry("on shards", "examples/rooms"), Entry("on goroutines", "examples/rooms/goroutines"))
