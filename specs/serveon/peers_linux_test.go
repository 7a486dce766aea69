package serveon_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/websocket"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

// This file puts real programs in front of ServeOn, on loopback.

var document = strings.Repeat("0123456789abcdef", 200_000)

func digest(text string) string { return fmt.Sprintf("%d %x", len(text), sha256.Sum256([]byte(text))) }

const browserPage = `<!doctype html><script>(async () => {
	const text = async (path, init) => (await fetch(path, init)).text()
	const results = []
	document.cookie = "crumb=" + "c".repeat(4000)
	results.push(await text("/field/Cookie").then(cookie => cookie.length))
	results.push((await text("/document", {cache: "no-store"})).length)
	results.push(await text("/document", {headers: {Range: "bytes=10-12"}}))
	results.push((await text("/digest", {method: "POST", body: "x".repeat(3000000)})).split(" ")[0])
	const form = new FormData()
	form.append("name", "Zoë")
	results.push(await text("/form", {method: "POST", body: form}))
	results.push((await Promise.all([...Array(50)].map(() => text("/ping")))).filter(body => body == "pong").length)
	results.push(await new Promise(resolve => {
		const events = new EventSource("/events")
		events.onmessage = event => { events.close(); resolve(event.data) }
	}))
	results.push(await new Promise(resolve => {
		const socket = new WebSocket("ws://" + location.host + "/socket")
		socket.onopen = () => socket.send("echo")
		socket.onmessage = event => { socket.close(); resolve(event.data) }
	}))
	return results.join(" ")
})().catch(String).then(body => fetch("/report", {method: "POST", body}))</script>`

// shop is a site with one route for each thing that a client may do.
type shop struct {
	site
	reports  chan string
	left     chan struct{} // A client of /events has gone.
	passedOn atomic.Int32  // the requests that were left to net/http
}

func openShop() *shop {
	s := &shop{reports: make(chan string, 1), left: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { WriteText(w, browserPage) })
	mux.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) { s.reports <- string(Must(io.ReadAll(r.Body))) })
	mux.HandleFunc("/digest", func(w http.ResponseWriter, r *http.Request) { WriteText(w, digest(string(Must(io.ReadAll(r.Body))))) })
	mux.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) { WriteText(w, r.FormValue("name")) })
	mux.HandleFunc("/field/{name}", func(w http.ResponseWriter, r *http.Request) { WriteText(w, r.Header.Get(r.PathValue("name"))) })
	mux.HandleFunc("/peer", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.Proto, r.RemoteAddr) })
	mux.HandleFunc("/stream", func(w http.ResponseWriter, _ *http.Request) { WriteText(w, document) })
	mux.HandleFunc("/document", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "document.txt", time.Time{}, strings.NewReader(document))
	})
	mux.HandleFunc("/abort", func(w http.ResponseWriter, _ *http.Request) {
		WriteText(w, document)
		panic(http.ErrAbortHandler)
	})
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		WriteText(w, "data: event\n\n")
		w.(http.Flusher).Flush()
		_ = Forever(r.Context())
		s.left <- struct{}{}
	})
	mux.Handle("/socket", websocket.Handler(func(c *websocket.Conn) { _, _ = io.Copy(c, c) }))
	_, ctx := NewRunningLoop(async.WithShutdownTimeout(time.Minute))
	s.site = serve(ctx, func(w http.ResponseWriter, r *http.Request) {
		if !parsedOnLoop(w) {
			s.passedOn.Add(1)
		}
		mux.ServeHTTP(w, r)
	})
	DeferCleanup(func() { Expect(s.passedOn.Load()).To(BeZero(), "the loop parses what real programs send") })
	return s
}

// program skips the spec if name is not installed.
func program(name string, args ...string) *exec.Cmd {
	binary, err := exec.LookPath(name)
	if err != nil {
		Skip("no " + name + " on PATH; install it to run this spec")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	DeferCleanup(cancel)
	return exec.CommandContext(ctx, binary, args...)
}

// background runs cmd, and kills it and its children after the spec.
func background(cmd *exec.Cmd) {
	GinkgoHelper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr, cmd.WaitDelay = GinkgoWriter, time.Second
	Expect(cmd.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
}

func curl(input string, args ...string) (string, error) {
	cmd := program("curl", append([]string{"--disable", "--silent", "--noproxy", "*"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	return string(output), err
}

// expectCurlWorks makes the requests that any front end must pass on.
func expectCurlWorks(url string) {
	GinkgoHelper()
	Expect(digest(Must(curl("", url+"/stream")))).To(Equal(digest(document)))
	Expect(digest(Must(curl("", "--http1.0", url+"/stream")))).To(Equal(digest(document)))
	Expect(curl("", "--range", "10-12", url+"/document")).To(Equal("abc"))
	Expect(curl("", "--head", url+"/document")).To(ContainSubstring("Content-Length: 3200000"))
	Expect(curl(document, "--data-binary", "@-", url+"/digest")).To(Equal(digest(document)), "with Expect")
	Expect(curl(document, "--upload-file", "-", url+"/digest")).To(Equal(digest(document)), "in chunks")
	Expect(curl("", "--form", "name=Zoë", url+"/form")).To(Equal("Zoë"))
	Expect(curl("", "--header", "x-name:   Zoë ", url+"/field/X-Name")).To(Equal("Zoë"))
	Expect(curl("", "--http2", url+"/field/Accept")).To(Equal("*/*"), "with an offer to upgrade")
	Expect(ErrOf(curl("", "--fail", url+"/abort"))).To(HaveOccurred())
}

func expectBrowserWorks(s *shop, url string) {
	GinkgoHelper()
	cmd := program("chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0", "--user-data-dir="+GinkgoT().TempDir(), url)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	background(cmd)
	Eventually(s.reports, 2*time.Minute).Should(Receive(Equal("4006 3200000 abc 3000000 Zoë 50 event echo")))
	MustReceive(s.left)
}

const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	client_max_body_size 0;
	map $http_upgrade $next_hop { "" ""; default upgrade; }
	upstream shop { server %s; keepalive 4; }
	server {
		listen %s;
		location / { proxy_pass http://shop; proxy_buffering off; %s }
	}
}`

// nginx returns the URL of a proxy for s.
func nginx(s *shop, directives string) string {
	GinkgoHelper()
	l := Must(net.Listen("tcp", anyPort)) // nginx cannot pick a port itself.
	address, dir := l.Addr().String(), GinkgoT().TempDir()
	Expect(l.Close()).To(Succeed())
	config := filepath.Join(dir, "nginx.conf")
	Expect(os.WriteFile(config, fmt.Appendf(nil, nginxConfig, s.address, address, directives), 0o600)).To(Succeed())
	background(program("nginx", "-p", dir, "-c", config, "-e", "stderr"))
	Eventually(func() (string, error) { return curl("", "http://"+address+"/ping") }, time.Minute).Should(Equal("pong"))
	return "http://" + address
}

var _ = Describe("ServeOn", func() {
	const keptAlive = `proxy_http_version 1.1; proxy_request_buffering off;
		proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $next_hop;`

	peers := func(url string) []string {
		return strings.Split(strings.TrimSpace(Must(curl("", url+"/peer", url+"/peer"))), "\n")
	}

	It("serves curl, on one connection", func() {
		url := "http://" + openShop().address
		expectCurlWorks(url)
		seen := peers(url)
		Expect(seen).To(HaveExactElements(HavePrefix("HTTP/1.1"), seen[0]))
	})

	It("serves nginx over HTTP/1.0", func() {
		url := nginx(openShop(), "proxy_http_version 1.0;")
		expectCurlWorks(url)
		Expect(peers(url)).To(HaveEach(HavePrefix("HTTP/1.0")))
	})

	It("serves nginx over connections that it keeps alive", func() {
		url := nginx(openShop(), keptAlive)
		expectCurlWorks(url)
		seen := peers(url)
		Expect(seen).To(HaveExactElements(HavePrefix("HTTP/1.1"), seen[0]))
	})

	It("serves Chromium", func() {
		s := openShop()
		expectBrowserWorks(s, "http://"+s.address)
	})

	It("serves Chromium through nginx", func() {
		s := openShop()
		expectBrowserWorks(s, nginx(s, keptAlive))
	})
})
