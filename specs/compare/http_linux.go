package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/web"
)

const wrkConnections = 64

func init() {
	children["serve-http"] = func([]string) error { return serveGreeting((*http.Server).Serve) }
	children["serve-web"] = func([]string) error {
		return serveGreeting(func(srv *http.Server, l net.Listener) error {
			return async.Run(context.Background(), func(ctx context.Context) error { return web.Serve(ctx, l, srv) })
		})
	}
}

// serveGreeting has serve run a handler that does next to nothing, so that the ratio is at its worst.
func serveGreeting(serve func(*http.Server, net.Listener) error) error {
	l, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	fmt.Println("listening on", l.Addr())
	mux := http.NewServeMux()
	mux.HandleFunc("GET /hello", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"greeting":"hello"}`)
	})
	return serve(&http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}, l)
}

var (
	wrkRequests = regexp.MustCompile(`(\d+) requests in`)
	wrkP99      = regexp.MustCompile(`99%\s+(\S+)`)
)

// wrkLoad asks for the greeting over connections that are kept alive. wrk runs for whole seconds.
func wrkLoad(p *process) (reading, error) {
	if _, err := exec.LookPath("wrk"); err != nil {
		return reading{}, fmt.Errorf("%w: %w", errMissing, err)
	}
	seconds := max(1, int(5*sample.Seconds()))
	cmd := exec.Command("wrk", "--threads=1", fmt.Sprint("--connections=", wrkConnections), fmt.Sprint("--duration=", seconds),
		"--latency", "http://"+p.address+"/hello")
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
	return reading{float64(after-before) / requests, float64(p99)}, errors.Join(err1, err2)
}
