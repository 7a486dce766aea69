package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An httpLoad is what wrk sends.
type httpLoad struct {
	name, work  string
	target      float64 // for web.ServeOn, as a share of net/http's time
	connections int
	path        string
	script      string // in Lua
	noLatency   bool   // wrk's figure means nothing for this load.
}

const browserHeader = `
wrk.headers["User-Agent"] = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
wrk.headers["Accept"] = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8"
wrk.headers["Accept-Encoding"] = "gzip, deflate, br, zstd"
wrk.headers["Accept-Language"] = "en-GB,en;q=0.9"
wrk.headers["Connection"] = "keep-alive"
wrk.headers["Cookie"] = "session=0123456789abcdef0123456789abcdef; theme=dark"
wrk.headers["Referer"] = "https://example.com/"
wrk.headers["Sec-Fetch-Mode"] = "navigate"
wrk.headers["Sec-Fetch-Site"] = "same-origin"`

const (
	postJSON = `wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"customer":"ada","items":[' .. string.rep('{"name":"a teapot, in blue china","count":12345},', 20) .. '{}]}'`
	pipeline = `function init() batch = string.rep(wrk.format(), 16) end
function request() return batch end`
)

var (
	smallResponse = httpLoad{name: "http", work: "a small response", target: 0.63, connections: 64, path: "/hello"}
	tenFields     = httpLoad{"http/fields", "a request with ten header fields", 0.63, 64, "/hello", browserHeader, false}

	httpLoads = []httpLoad{
		smallResponse,
		tenFields,
		{"http/512", "a small response", 0.55, 512, "/hello", "", false},
		{"http/json", "a POST of 1 KB of JSON", 0.87, 64, "/order", postJSON, false},
		{"http/pipelined", "16 requests in a pipeline", 0.15, 64, "/hello", pipeline, true},
		{"http/paced", "about 20,000 requests a second", 0.65, 64, "/hello", "function delay() return 3 end", false},
		{"http/download", "a response of 1 MB", 1, 16, "/large", "", false},
		{"http/upload", "an upload of 1 MB", 1, 16, "/upload", `wrk.method = "POST" wrk.body = string.rep("x", 1000000)`, false},
		{"http/flushed", "ten events, each flushed", 1, 64, "/events", "", false},
		{"http/connect", "a connection for each request", 1, 64, "/hello", `wrk.headers["Connection"] = "close"`, false},
		{"http/awaits", "a handler that sleeps for 1 ms", 1, 64, "/sleep", "", false},
	}
)

func (s *serverSet) httpServers() []server {
	return []server{
		{"serveon", "`web.ServeOn`", s.peer("serve-on")},
		{"http", "`net/http` alone", s.peer("serve-http")},
		{"fasthttp", "fasthttp", s.peer("serve-fasthttp")},
		{"serve", "`web.Serve`", s.peer("serve-web")},
	}
}

func (s *serverSet) httpRows() (rows []row) {
	servers := s.httpServers()
	onLoop, standard, fast, wrapped := servers[0], servers[1], servers[2], servers[3]
	for _, l := range httpLoads {
		work := fmt.Sprintf(": server CPU per request, %s, %d connections of wrk", l.work, l.connections)
		ours, theirs := under(l.run, onLoop), under(l.run, standard)
		rows = append(rows, versus(l.name, onLoop.name+work, l.target, ours, theirs))
		if l == smallResponse || l == tenFields {
			rows = append(rows, versus(l.name+"/fasthttp", onLoop.name+work, 1.05, ours, under(l.run, fast)))
		}
		if l == smallResponse {
			rows = append(rows, versus("http/serve", wrapped.name+work, 1.25, under(l.run, wrapped), theirs))
		}
	}
	return rows
}

var (
	wrkRequests = regexp.MustCompile(`(\d+) requests in`)
	wrkP99      = regexp.MustCompile(`(?m)^\s+99%\s+(\S+)`)
)

// run puts p under the load. wrk runs for whole seconds.
func (l httpLoad) run(p *process) (reading, error) {
	if _, err := exec.LookPath("wrk"); err != nil {
		return reading{}, fmt.Errorf("%w: %w", errMissing, err)
	}
	seconds := max(1, int(5*sample.Seconds()))
	cmd := exec.Command("wrk", "--threads=1", fmt.Sprint("--connections=", l.connections), fmt.Sprint("--duration=", seconds),
		"--latency", "http://"+p.address+l.path)
	if l.script != "" { // Any script slows wrk down, so a load that needs none has none.
		script := filepath.Join(p.cmd.Dir, "load.lua")
		if err := os.WriteFile(script, []byte(l.script), 0o600); err != nil {
			return reading{}, err
		}
		cmd.Args = append(cmd.Args, "--script", script)
	}
	before, err1 := cpuTime(p.pid())
	report, err2 := output(cmd, pinnedTo(loadCore))
	after, err3 := cpuTime(p.pid())
	if err := errors.Join(err1, err2, err3); err != nil {
		return reading{}, err
	}
	count, latency := wrkRequests.FindStringSubmatch(report), wrkP99.FindStringSubmatch(report)
	if count == nil || latency == nil || count[1] == "0" || strings.Contains(report, "Non-2xx") || strings.Contains(report, "Socket errors") {
		return reading{}, fmt.Errorf("wrk met errors, or gave no figures:\n%s", report)
	}
	requests, err1 := strconv.ParseFloat(count[1], 64)
	p99, err2 := time.ParseDuration(latency[1])
	if l.noLatency {
		p99 = 0
	}
	return reading{float64(after-before) / requests, float64(p99)}, errors.Join(err1, err2)
}
