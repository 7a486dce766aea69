package libraries_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/gonet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// site is an http.Server on one host, and an http.Client on another.
type site struct {
	client, server Machine
	http           *http.Client
	url            string
}

// newSite serves h until the server's host goes down. With secure set, the two speak HTTP/2 over TLS.
func newSite(ctx context.Context, secure bool, h http.HandlerFunc) site {
	s := site{url: "http://server:8080/"}
	s.client, s.server = twoMachines(ctx)
	transport := &http.Transport{DialContext: gonet.NewDialer(s.client.Ctx).DialContext, ForceAttemptHTTP2: true}
	s.http = &http.Client{Transport: transport}
	server := &http.Server{Handler: h, ErrorLog: log.New(GinkgoWriter, "", 0)}
	l := Must(gonet.Listen(s.server.Ctx, "tcp", ":8080"))
	context.AfterFunc(s.server.Ctx, func() { _ = server.Close() })
	if !secure {
		go func() { _ = server.Serve(l) }()
		return s
	}
	cert := certificate()
	s.url, server.TLSConfig, transport.TLSClientConfig = "https://server:8080/", ServerTLS(cert), ClientTLS(cert)
	go func() { _ = server.ServeTLS(l, "", "") }()
	return s
}

// post returns the protocol and the body of the response.
func (s site) post(path string, body []byte) (string, []byte) {
	GinkgoHelper()
	response := Must(s.http.Post(s.url+path, "application/octet-stream", bytes.NewReader(body)))
	defer response.Body.Close()
	return response.Proto, Must(io.ReadAll(response.Body))
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		_, _ = w.Write(body)
	}
}

// httpWorkload has the clients share one http.Client. If connected is set, that has a connection before they start.
func httpWorkload(secure, connected bool) workload {
	return func(ctx context.Context, j *journal) {
		s := newSite(ctx, secure, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
		if connected {
			OffLoop(ctx, func() { s.post("", nil) })
		}
		concurrently(ctx, func(name string) {
			response := Must(s.http.Get(s.url + name))
			defer response.Body.Close()
			Expect(io.ReadAll(response.Body)).To(BeEquivalentTo("/" + name))
			j.add(name)
		})
	}
}

var _ = DescribeTableSubtree("net/http", func(secure bool, protocol string) {
	It("serves concurrent clients", httpWorkload(secure, false).spec())

	It("carries bodies of 1 MB both ways, several at once", InBubbles(func(ctx context.Context) {
		s := newSite(ctx, secure, echo)
		exchange := func(letters string) func() {
			return Beside(ctx, func() {
				sent := []byte(strings.Repeat(letters, 1<<20/len(letters)))
				spoken, got := s.post("", sent)
				Expect(spoken).To(Equal(protocol))
				Expect(bytes.Equal(got, sent)).To(BeTrue())
			})
		}
		first, second := exchange("abcd"), exchange("wxyz")
		first()
		second()
	}))

	It("has Client.Timeout fire across a partition at its virtual time, and goes on when that heals", InBubbles(func(ctx context.Context) {
		s := newSite(ctx, secure, echo)
		s.http.Timeout = 30 * time.Second
		OffLoop(ctx, func() { s.post("", nil) })
		LinkBoth(s.client, s.server, down)
		OffLoop(ctx, func() {
			start := time.Now()
			Expect(ErrOf(s.http.Get(s.url))).To(MatchError(os.IsTimeout, "os.IsTimeout"))
			Expect(time.Since(start)).To(Equal(30 * time.Second))
		})
		LinkBoth(s.client, s.server, lan)
		OffLoop(ctx, func() {
			_, got := s.post("", []byte("again"))
			Expect(got).To(BeEquivalentTo("again"))
		})
	}))
},
	Entry("over HTTP/1.1", false, "HTTP/1.1"),
	Entry("over HTTP/2 with TLS", true, "HTTP/2.0"),
)
