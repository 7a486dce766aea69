// Kv is a small in-memory server for Redis's protocol. It knows PING, GET, SET with EX or PX, DEL, INCR and QUIT.
//
//	go run ./examples/kv -addr 127.0.0.1:6379
//	redis-cli set greeting hello ex 60
//
// A value may have 512 MiB, a request 513 MiB in 1,048,576 arguments, and an inline command 64 KiB. A request that is
// larger, or malformed, gets an error and ends its connection. A client that does not read its replies is not read from
// until it does. A request takes little more memory than its size and a slice for each argument, and a large value is
// stored in the memory that it was read into. Nothing limits the number of keys or connections.
//
// As Redis does, kv hangs up on the commands POST and Host:, so that a web page cannot write to it through a browser.
//
// On Ctrl-C or SIGTERM kv stops accepting, and gives open connections the time of -grace to finish.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/wait"
)

var (
	addr  = flag.String("addr", "127.0.0.1:6379", "listen on this `address`")
	grace = flag.Duration("grace", time.Second, "how long open connections may go on after Ctrl-C")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("kv: ")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	if err := async.Run(ctx, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	l, err := stream.Listen(ctx, "tcp", *addr)
	if err != nil {
		return err
	}
	fmt.Println("listening on", l.Addr())

	detached := context.WithoutCancel(ctx)
	db := newStore(detached)
	server := async.Spawn(detached, func(ctx context.Context) error {
		return stream.Serve(ctx, l, func(_ context.Context, conn net.Conn) error { return serve(db, conn) })
	})
	if _, err := server.Await(ctx); ctx.Err() == nil {
		return err
	}
	l.Close()
	_, _, err = wait.Within(detached, *grace, wait.AllCompleted, server)
	return err // Run cancels the connections that remain
}
