package conns

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
)

type room struct {
	mu      sync.Mutex
	members map[io.Writer]bool
	history bytes.Buffer
}

func (r *room) join(ctx context.Context, c net.Conn) error {
	lines := bufio.NewScanner(c)
	lines.Scan()
	io.WriteString(c, "nothing is held yet")

	r.mu.Lock()
	defer r.mu.Unlock()
	r.members[c] = true
	c.Write(nil)                 // want `^await of net.Conn.Write while r.mu is held can freeze the loop; unlock first, or use lock.Mutex$`
	io.WriteString(c, "")        // want `await of io.WriteString while r.mu is held`
	fmt.Fprint(c, "")            // want `await of fmt.Fprint while r.mu is held`
	json.NewEncoder(c).Encode(0) // want `await of json.Encoder.Encode while r.mu is held`
	lines.Scan()                 // want `await of bufio.Scanner.Scan while r.mu is held`
	r.tell()                     // want `await of fmt.Fprintln \(through tell\) while r.mu is held`
	fmt.Fprint(&r.history, c.RemoteAddr())
	fmt.Fprint(os.Stdout, lines.Text())
	either(&r.history)
	return c.Close()
}

func (r *room) tell() {
	for member := range r.members {
		fmt.Fprintln(member)
	}
}

func either(w io.Writer) { w.Write(nil) }

func serve(ctx context.Context, r *room) {
	stream.Serve(ctx, nil, r.join)
	stream.Serve(ctx, nil, func(ctx context.Context, c net.Conn) error {
		either(c)
		log.New(c, "", 0)                // want `^log.New holds a sync.Mutex while its connection or file awaits, which can freeze the loop; log to an os.File`
		log.SetOutput(io.MultiWriter(c)) // want `log.SetOutput holds a sync.Mutex`
		slog.NewTextHandler(c, nil)      // want `slog.NewTextHandler holds a sync.Mutex`
		tls.Server(c, nil)               // want `tls.Server holds a sync.Mutex .*; use stream.TLSServer`
		log.New(os.Stderr, "", 0).Print(c)
		go func() { tls.Server(c, nil) }()

		dialled, _ := stream.Dial(ctx, "tcp", "")
		tls.Client(dialled, nil) // want `tls.Client holds a sync.Mutex .*; use stream.TLSClient`
		return nil
	})
}

// Send does not know where its connection comes from, but under a mutex any kind is wrong on the loop.
func Send(mu *sync.Mutex, c net.Conn) {
	mu.Lock()
	defer mu.Unlock()
	fmt.Fprint(c, "") // want `await of fmt.Fprint while mu is held`
}

func others(ctx context.Context, mu *sync.Mutex, dialer *gonet.Dialer) {
	socket, _ := net.Dial("tcp", "")
	async.Spawn(ctx, func(ctx context.Context) error {
		Send(mu, socket.(interface{ NetConn() net.Conn }).NetConn())
		io.ReadAll(socket) // want `io.ReadAll blocks the loop; use a connection from package stream, or stream.WrapConn`
		io.ReadAll(stream.WrapConn(socket))
		tls.Client(socket, nil)

		dialer.DialContext(ctx, "tcp", "") // want `gonet.Dialer.DialContext blocks the loop; use stream.Dial`
		l, _ := gonet.Listen(ctx, "tcp", "")
		l.Accept() // want `net.Listener.Accept blocks the loop`

		bufio.NewReader(os.Stdin).ReadString('\n') // want `^bufio.Reader.ReadString blocks the loop; read from stream.WrapReader\(os.Stdin\)$`
		os.Stdin.Read(nil)                         // want `os.File.Read blocks the loop; read from stream.WrapReader`
		io.Copy(io.Discard, os.Stdin)              // want `io.Copy blocks the loop; read from stream.WrapReader`
		fmt.Scanln()                               // want `fmt.Scanln blocks the loop; read from stream.WrapReader`
		bufio.NewScanner(stream.WrapReader(os.Stdin)).Scan()
		os.Stdin.Stat()

		f, _ := file.Open(ctx, "")
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprint(f, f.Name()) // want `await of fmt.Fprint while mu is held`
		return f.Sync()         // want `await of file.File.Sync while mu is held`
	})
}
