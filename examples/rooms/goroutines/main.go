// This command is the example rooms on goroutines and mutexes, without aio, for comparison. It has the same routes, limits and
// shutdown, and the same specs run against both. Its rooms are sharded too, so that no lock is shared by all requests.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("rooms: ")
	addr := flag.String("addr", "127.0.0.1:7005", "listen on this `address`")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills.
	if err := serve(ctx, *addr, runtime.GOMAXPROCS(0), func(addr string) { fmt.Println("listening on", addr) }); err != nil {
		log.Fatal(err)
	}
}
