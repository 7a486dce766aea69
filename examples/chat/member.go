package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"time"
	"unicode"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

const (
	maxLine    = 1 << 20 // without its ending
	maxBacklog = 8 << 20
	farewell   = time.Second // how long a client that leaves has to read the rest
)

// member is one client.
type member struct {
	name    string
	conn    net.Conn
	outbox  *queue.Queue[[]byte]
	backlog int    // bytes in outbox
	drop    func() // cancels the member's tasks
}

// send never waits, which is why a slow reader stalls nobody.
func (m *member) send(message []byte) {
	if m.backlog += len(message); m.backlog > maxBacklog {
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
		m.backlog -= len(message)
		if _, err := m.conn.Write(message); err != nil {
			return err
		}
	}
	return nil
}

// listen calls say with each line from the client, until that ends its side or sends one that is too long.
func (m *member) listen(ctx context.Context, say func(line []byte)) error {
	lines := bufio.NewScanner(m.conn)
	lines.Buffer(nil, maxLine+len("\r\n"))
	for lines.Scan() && lines.Err() == nil && len(lines.Bytes()) <= maxLine {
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
