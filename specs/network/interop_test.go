package network_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// describeRequest answers one HTTP request with its path and the version of TLS that it came by.
func describeRequest(_ context.Context, c net.Conn) error {
	request, err := http.ReadRequest(bufio.NewReader(c))
	if err != nil {
		return err
	}
	version := tls.VersionName(c.(*stream.TLSConn).ConnectionState().Version)
	return ErrOf(fmt.Fprintf(c, "HTTP/1.0 200 OK\r\n\r\n%s by %s", request.URL.Path, version))
}

// These run on the real network alone, since the peers are not aio's.
var _ = DescribeTableSubtree("Other implementations, in TLS", func(name string, version int) {
	var address, roots string
	want := "/page by TLS " + name

	BeforeEach(func() {
		_, ctx := NewRunningLoop()
		l, _ := spawnServe(ctx, describeRequest, stream.WithTLS(serverConfig()))
		address, roots = l.Addr().String(), filepath.Join(GinkgoT().TempDir(), "roots.pem")
		DeferCleanup(os.Remove, roots) // Under Wine, os.RemoveAll cannot remove a file in a folder.
		Expect(os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate().Leaf.Raw}), 0o600)).To(Succeed())
	})

	run := func(input, program string, args ...string) string {
		if _, err := exec.LookPath(program); err != nil {
			Skip(program + " is not installed")
		}
		cmd := exec.Command(program, args...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), GinkgoWriter
		return string(Must(cmd.Output()))
	}

	It("net/http's client talks to Serve", func() {
		transport := &http.Transport{TLSClientConfig: clientConfig()}
		transport.TLSClientConfig.MaxVersion = uint16(version)
		response := Must((&http.Client{Transport: transport}).Get("https://" + address + "/page"))
		defer response.Body.Close()
		Expect(io.ReadAll(response.Body)).To(BeEquivalentTo(want))
	})

	It("curl talks to Serve", func() {
		Expect(run("", "curl", "-q", "-sS", "--noproxy", "*", "--max-time", "20", "--cacert", roots, "--tls-max", name,
			"https://"+address+"/page")).To(Equal(want))
	})

	It("openssl s_client talks to Serve, and sees a clean end", func() {
		Expect(run("GET /page HTTP/1.0\r\n\r\n", "openssl", "s_client", "-quiet", "-verify_return_error", "-CAfile", roots,
			"-tls"+strings.ReplaceAll(name, ".", "_"), "-connect", address)).To(HaveSuffix(want))
	})

	It("net/http's server answers TLSClient", func() {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "%s by %s", r.URL.Path, tls.VersionName(r.TLS.Version))
		}))
		server.TLS = serverConfig()
		server.TLS.MaxVersion = uint16(version)
		server.StartTLS()
		defer server.Close()
		Real(func(ctx context.Context) {
			c := dialTLS(ctx, server.Listener)
			WriteText(c, "GET /page HTTP/1.0\r\n\r\n")
			Expect(io.ReadAll(Must(http.ReadResponse(bufio.NewReader(c), nil)).Body)).To(BeEquivalentTo(want))
		})
	})
}, Entry("1.2:", "1.2", tls.VersionTLS12), Entry("1.3:", "1.3", tls.VersionTLS13))

var _ = It("net/http's server and client run on a Listener and on Dial", func() {
	_, ctx := NewRunningLoop()
	l := listen(ctx)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })}
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		return stream.Dial(ctx, network, address)
	}}}
	for _, body := range []string{"first", "kept alive"} {
		response := Must(client.Post("http://"+l.Addr().String(), "text/plain", strings.NewReader(body)))
		Expect(io.ReadAll(response.Body)).To(BeEquivalentTo(body))
		Expect(response.Body.Close()).To(Succeed())
	}
})
