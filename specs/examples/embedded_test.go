package examples_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("embedded", func() {
	var (
		server  *gexec.Session
		address string
	)
	launch := func(flags ...string) {
		server = start("embedded", append(flags, "-addr=127.0.0.1:0")...)
		Eventually(server.Out).Should(gbytes.Say(`^listening on 127\.0\.0\.1:\d+\n`))
		address = strings.Fields(string(server.Out.Contents()))[2]
	}
	// ask sends a request, and delivers its status and body, or its error.
	ask := func(ctx context.Context, n string) <-chan string {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/square/"+n, nil)
		Expect(err).NotTo(HaveOccurred())
		req.Close = true
		answer := make(chan string, 1)
		go func() {
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				answer <- err.Error()
				return
			}
			defer resp.Body.Close()
			body, _ := io.ReadAll(resp.Body)
			answer <- fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(body)))
		}()
		return answer
	}

	It("merges concurrent loads of one key, and then answers from the cache", func(ctx context.Context) {
		launch("-delay=200ms", "-ttl=1h")
		var answers []<-chan string
		for range 20 {
			answers = append(answers, ask(ctx, "12"))
		}
		for _, answer := range answers {
			Eventually(answer).Should(Receive(Equal("200 144 (load 1)")))
		}
		Eventually(ask(ctx, "-3")).Should(Receive(Equal("200 9 (load 2)")))
		Eventually(ask(ctx, "12")).Should(Receive(Equal("200 144 (load 1)")))
	})

	It("loads a value again once it has expired", func(ctx context.Context) {
		launch("-delay=0", "-ttl=20ms")
		Eventually(func() string { return <-ask(ctx, "2") }).Should(Equal("200 4 (load 2)"))
	})

	It("keeps a load going when the client that began it goes away", func(ctx context.Context) {
		launch("-delay=300ms", "-ttl=1h")
		leaver, leave := context.WithCancel(ctx)
		defer leave()
		ask(leaver, "5")
		Eventually(server.Out).Should(gbytes.Say("load 1: 5"))
		stayer := ask(ctx, "5")
		leave()
		Eventually(stayer).Should(Receive(Equal("200 25 (load 1)")))
	})

	It("ends the wait of a client that goes away, so that nothing holds up Ctrl-C", func(ctx context.Context) {
		launch("-delay=1h")
		leaver, leave := context.WithCancel(ctx)
		ask(leaver, "5")
		Eventually(server.Out).Should(gbytes.Say("load 1: 5"))
		leave()
		pressCtrlC(server)
		_, stderr := ends(server, 0)
		Expect(stderr).To(BeEmpty())
	})

	It("answers the request under way after Ctrl-C", func(ctx context.Context) {
		launch("-delay=300ms")
		answer := ask(ctx, "7")
		Eventually(server.Out).Should(gbytes.Say("load 1: 7"))
		pressCtrlC(server)
		Eventually(answer).Should(Receive(Equal("200 49 (load 1)")))
		_, stderr := ends(server, 0)
		Expect(stderr).To(BeEmpty())
	})

	It("refuses a key that is no number, and an address that is taken", func(ctx context.Context) {
		launch()
		for _, key := range []string{"twelve", "4294967296"} {
			Eventually(ask(ctx, key)).Should(Receive(HavePrefix("400 give a whole number")))
		}
		_, stderr := ends(start("embedded", "-addr="+address), 1)
		Expect(stderr).To(HavePrefix("embedded: listen tcp " + address))
	})
})
