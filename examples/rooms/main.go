// Rooms serves chat rooms over HTTP and server-sent events, with a loop on every core.
//
//	go run ./examples/rooms -addr 127.0.0.1:7005
//	curl -N 127.0.0.1:7005/rooms/lobby        # join, and print each message as a JSON string
//	curl -d hello 127.0.0.1:7005/rooms/lobby  # say something
//	curl 127.0.0.1:7005/rooms                 # count each room's members
//
// A room exists while it has members, and lives on the shard that its name picks. Every shard accepts connections, so a request
// usually arrives on another one, and calls the room's. Only Linux spreads connections over listeners, so other systems get one
// shard. The folder goroutines has the same service without aio.
//
// A shard has up to 1,000 rooms, and a room up to 1,000 members. A name may have 64 bytes, and a message 4 KiB. A member that
// falls 64 messages behind is cut off. On Ctrl-C or SIGTERM, rooms ends the streams and gives other requests 5 s to finish.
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

	"github.com/aio/aio/async"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("rooms: ")
	addr := flag.String("addr", "127.0.0.1:7005", "listen on this `address`")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	shards := 1
	if runtime.GOOS == "linux" {
		shards = runtime.GOMAXPROCS(0)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills.
	err := async.Run(ctx, func(ctx context.Context) error {
		return serve(ctx, *addr, shards, func(addr string) { fmt.Println("listening on", addr) })
	})
	if err != context.Canceled { //nolint:errorlint // errors.Is would also hide a failure that is joined with it.
		log.Fatal(err)
	}
}
