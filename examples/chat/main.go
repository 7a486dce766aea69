// Chat is a chat room: each line that a client sends goes to all the others.
//
//	go run ./examples/chat -addr 127.0.0.1:7001 [-debug 127.0.0.1:6060]
//	nc 127.0.0.1 7001
//
// A line may have 1 MiB, and a longer one ends its sender's connection. So does an HTTP request, with which a web page
// could speak in the room. A client that is 8 MiB behind, counting 64 more bytes for each line, is dropped, and holds
// nobody up. With -debug, a web page shows the live tasks and what each waits for.
//
// On Ctrl-C or SIGTERM chat says goodbye, and gives its clients a second to take what is still on its way to them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/stream"
)

var (
	addr  = flag.String("addr", "127.0.0.1:7001", "listen on this `address`")
	debug = flag.String("debug", "", "serve a page of the live tasks on this `address`")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("chat: ")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	var opts []async.Option
	if *debug != "" {
		opts = append(opts, async.WithDebug())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	if err := async.Run(ctx, run, opts...); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	l, err := stream.Listen(ctx, "tcp", *addr)
	if err != nil {
		return err
	}
	fmt.Println("listening on", l.Addr())
	if *debug != "" {
		if err := serveDebug(async.RunningLoop(ctx)); err != nil {
			return fmt.Errorf("-debug: %w", err)
		}
	}

	r := &room{members: map[*member]bool{}}
	detached := context.WithoutCancel(ctx)
	server := async.Spawn(detached, func(ctx context.Context) error {
		return stream.Serve(ctx, l, r.host)
	}, async.Named("server"))
	if _, err := server.Await(ctx); ctx.Err() == nil {
		return err
	}
	l.Close()
	r.close(detached)
	_, err = server.Await(detached)
	return err
}

// serveDebug uses package net and plain goroutines, so that the page does not depend on the loop that it shows.
func serveDebug(loop *async.Loop) error {
	l, err := net.Listen("tcp", *debug)
	if err != nil {
		return err
	}
	fmt.Printf("tasks at http://%s/\n", l.Addr())
	page := &http.Server{Handler: inspect.Handler(loop), ReadHeaderTimeout: 10 * time.Second}
	go func() { log.Print("-debug: ", page.Serve(l)) }()
	return nil
}
