package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

const idleConnections = 10_000

// An exchange is a request, and a text that its reply must hold. The reply is read only as far as that text.
type exchange struct{ request, reply string }

func (e exchange) on(c net.Conn) error {
	if err := c.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
		return err
	}
	if _, err := io.WriteString(c, e.request); err != nil {
		return err
	}
	reply := make([]byte, 1024)
	for total := 0; !strings.Contains(string(reply[:total]), e.reply); {
		n, err := io.ReadAtLeast(c, reply[total:], 1)
		if err != nil {
			return fmt.Errorf("the reply to %q is %q, not %q: %w", e.request, reply[:total], e.reply, err)
		}
		total += n
	}
	return nil
}

func (s *serverSet) printIdleMemory() error {
	s.stopAll()
	message := strings.Repeat("x", messageSize)
	var lines [][]string
	for _, kind := range []struct {
		servers []server
		first   exchange
	}{
		{s.echoServers(), exchange{message, message}},
		{s.kvServers(), exchange{"*1\r\n$4\r\nPING\r\n", "+PONG\r\n"}},
		{s.httpServers(), exchange{"GET /hello HTTP/1.1\r\nHost: a\r\n\r\n", greeting}},
	} {
		for _, server := range kind.servers {
			name := "idle/" + server.key
			if !only.MatchString(name) {
				continue
			}
			switch each, err := s.idleMemory(server, kind.first); {
			case errors.Is(err, errMissing):
				note("%s: %v", name, err)
			case err != nil:
				return fmt.Errorf("%s: %w", name, err)
			default:
				lines = append(lines, []string{name, server.name, bytesOf(each)})
			}
		}
	}
	printTable("Memory of an idle connection", fmt.Sprintf("How much a fresh server's resident memory grows for each of %s "+
		"connections that have made one request. The kernel's own memory is not counted.", thousands(idleConnections)),
		[]string{"Row", "Server", "Memory"}, lines)
	return nil
}

func (s *serverSet) idleMemory(server server, first exchange) (float64, error) {
	p, err := server.start()
	if err != nil {
		return 0, err
	}
	defer s.stopAll()
	before, err := p.resident()
	if err != nil {
		return 0, err
	}
	for range idleConnections {
		c, err := net.Dial("tcp", p.address)
		if err != nil {
			return 0, err
		}
		defer c.Close()
		// A reset, or the ports would stay in TIME_WAIT and the next servers would run out of them.
		if err := errors.Join(c.(*net.TCPConn).SetLinger(0), first.on(c)); err != nil {
			return 0, err
		}
	}
	time.Sleep(5 * *sample)
	after, err := p.resident()
	return (after - before) / idleConnections, err
}
