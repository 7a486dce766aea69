package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
)

// serverSet owns the servers' processes and files.
type serverSet struct {
	dir     string
	running []*process
}

// A server is a program to put under load.
type server struct {
	key, name string
	start     func() (*process, error)
}

const anyPort = "127.0.0.1:0"

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)\n`)

func (s *serverSet) echoServers() []server {
	return []server{
		{"echo", "`examples/echo`", s.example("echo")},
		{"net", "a goroutine per connection on `net`", s.peer("serve-net")},
		{"gnet", "gnet", s.peer("serve-gnet")},
		{"epoll", "a bare epoll loop", s.peer("serve-epoll")},
	}
}

func (s *serverSet) kvServers() []server {
	return []server{{"kv", "`examples/kv`", s.example("kv")}, {"redis", "`redis-server`", s.redis}}
}

func (s *serverSet) rows() []row {
	const echoWork = "`examples/echo`: server CPU per request, 256 connections, 128 bytes"
	const kvWork = "`examples/kv`: server CPU per request, SET and GET from 50 connections"
	echo, kv := s.echoServers(), s.kvServers()
	ours := under(echoLoad, echo[0])
	paced := func(name, text string, rate int) row {
		work := "`examples/echo`: server CPU per request, at " + text + " requests a second"
		return versus(name, work, 1, under(pacedEchoLoad(rate), echo[0]), under(pacedEchoLoad(rate), echo[1]))
	}
	return append([]row{
		versus("echo/net", echoWork, 0.9, ours, under(echoLoad, echo[1])),
		versus("echo/gnet", echoWork, 1.05, ours, under(echoLoad, echo[2])),
		versus("echo/epoll", echoWork, 1.05, ours, under(echoLoad, echo[3])),
		paced("echo/paced2k", "2,000", 2000),
		paced("echo/paced20k", "20,000", 20_000),
		versus("kv/plain", kvWork, 1.1, under(redisLoad(1), kv[0]), under(redisLoad(1), kv[1])),
		versus("kv/pipelined", kvWork+", 16 in a pipeline", 1.1, under(redisLoad(16), kv[0]), under(redisLoad(16), kv[1])),
	}, s.httpRows()...)
}

// under returns a subject that keeps one process for all rounds, and warms it up first.
func under(load func(*process) (reading, error), s server) *subject {
	var p *process
	return &subject{
		name: s.name,
		prepare: func() (err error) {
			p, err = s.start()
			if err == nil {
				_, err = load(p)
			}
			return err
		},
		measure: func() (reading, error) { return load(p) },
	}
}

func (s *serverSet) setUp() (err error) {
	if runtime.NumCPU() < 2 {
		return fmt.Errorf("%w, because the server and its load need a core each", errMissing)
	}
	if s.dir == "" {
		s.dir, err = os.MkdirTemp("", "aio-compare")
	}
	return err
}

func (s *serverSet) launch(cmd *exec.Cmd, address string, ready *regexp.Regexp) (*process, error) {
	if err := s.setUp(); err != nil {
		return nil, err
	}
	p, err := startServer(cmd, s.dir, address, ready)
	if err == nil {
		s.running = append(s.running, p)
	}
	return p, err
}

func (s *serverSet) example(name string) func() (*process, error) {
	return func() (*process, error) {
		if err := s.setUp(); err != nil {
			return nil, err
		}
		binary := filepath.Join(s.dir, name)
		build := exec.Command("go", "build", "-C", "../..", "-o", binary, "./examples/"+name)
		if _, err := output(build, anywhere); err != nil {
			return nil, fmt.Errorf("building examples/%s from specs/compare: %w", name, err)
		}
		return s.launch(exec.Command(binary, "-addr", anyPort), "", listening)
	}
}

func (s *serverSet) peer(part string) func() (*process, error) {
	return func() (*process, error) { return s.launch(self(part), "", listening) }
}

func (s *serverSet) redis() (*process, error) {
	banner, err := output(exec.Command("redis-server", "--version"), anywhere)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMissing, err)
	}
	if version := "redis-server " + regexp.MustCompile(`[\d.]+`).FindString(banner); !slices.Contains(versions, version) {
		versions = append(versions, version)
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.Command("redis-server", "--bind", host, "--port", port, "--save", "", "--appendonly", "no",
		"--maxclients", fmt.Sprint(idleConnections+100))
	return s.launch(cmd, address, regexp.MustCompile("Ready to accept connections"))
}

// freeAddress is for servers that cannot pick a port themselves.
func freeAddress() (string, error) {
	l, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

func (s *serverSet) stopAll() {
	for _, p := range s.running {
		p.stop()
	}
	s.running = nil
}

func (s *serverSet) close() {
	s.stopAll()
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}
