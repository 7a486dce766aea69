package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"regexp"
	"time"
	"unicode"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

const (
	maxLine    = 1 << 20 // without its ending
	maxBacklog = 8 << 20
	farewell   = time.Second // how long a client that leaves has to read the rest

	// slotSize is what a message takes in an outbox besides its text, with the spare room of a queue that has grown.
	slotSize = 64
)

// httpRequest matches the first line that a browser sends. Any web page can make it send one to this port.
var httpRequest = regexp.MustCompile(`^[A-Z]+ /\S* HTTP/1\.[01]$`)

// member is one client.
type member struct {
	name    string
	conn    net.Conn
	outbox  *queue.Queue[[]byte]
	backlog int    // the memory of the messages that have not been written yet
	drop    func() // cancels the member's tasks
}

// send never waits, which is why a slow reader stalls nobody.
func (m *member) send(message []byte) {
	m.backlog += len(message) + slotSize
	if m.backlog > maxBacklog {
		m.drop()
	} else {
		m.outbox.TryPut(message)
	}
}

// dismiss makes deliver return once the outbox is empty, or fail if that takes too long.
func (m *member) dismiss(ctx context.Context) {
	m.outbox.Close()
	_ = m.conn.SetWriteDeadline(async.Now(ctx).Add(farewell)) // fails only if conn is closed
}

func (m *member) deliver(ctx context.Context) error {
	for message, err := range m.outbox.All(ctx) {
		if err != nil {
			return err
		}
		if _, err := m.conn.Write(message); err != nil {
			return err
		}
		m.backlog -= len(message) + slotSize
	}
	return nil
}

// listen calls say with each line from the client, until that ends its side, sends one that is too long, or turns out to
// be a browser.
func (m *member) listen(ctx context.Context, say func(line []byte)) error {
	lines := bufio.NewScanner(m.conn)
	lines.Buffer(nil, maxLine+len("\r\n"))
	for first := true; lines.Scan() && lines.Err() == nil && len(lines.Bytes()) <= maxLine; first = false {
		if first && httpRequest.Match(lines.Bytes()) {
			return nil
		}
		say(bytes.Map(printable, lines.Bytes()))
		// Let the line be delivered, or a flood would fill the outboxes of clients that are keeping up.
		if err := async.Yield(ctx); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) || len(lines.Bytes()) > maxLine {
		m.send([]byte("* a line may have at most 1 MiB\n"))
		return nil
	}
	return lines.Err()
}

// printable drops the characters with which one client could steer the terminal of another.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return -1
	}
	return r
}
