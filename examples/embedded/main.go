// Embedded is a net/http server with a cache inside. The handlers run as tasks, so the cache needs no lock.
//
//	go run ./examples/embedded
//	curl http://127.0.0.1:8080/square/12
//
// The first answer takes a second, and requests for the same number meanwhile share that load. Ctrl-C lets the requests
// under way finish.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/web"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("embedded: ")
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	ttl := flag.Duration("ttl", 10*time.Second, "how long a value stays cached")
	delay := flag.Duration("delay", time.Second, "how long a load takes")
	flag.Parse()
	if flag.NArg() > 0 || min(*ttl, *delay) < 0 {
		fmt.Fprintln(os.Stderr, "usage: embedded [flags]\nNo duration may be negative.")
		flag.PrintDefaults()
		os.Exit(2)
	}
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	fmt.Println("listening on", listener.Addr())
	err = async.Run(ctx, func(ctx context.Context) error {
		server := &http.Server{Handler: routes(newCache(*ttl, slowSquares(*delay))), ReadHeaderTimeout: 10 * time.Second}
		return web.Serve(ctx, listener, server, web.Grace(30*time.Second))
	})
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func routes(squares *cache[string, string]) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /square/{n}", func(w http.ResponseWriter, r *http.Request) {
		// The request's ctx ends if the client goes away.
		answer, err := squares.get(r.Context(), r.PathValue("n"))
		switch {
		case errors.Is(err, errNumber):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, answer)
		}
	})
	return mux
}

var errNumber = errors.New("give a whole number that fits in 32 bits")

// slowSquares stands in for a database; a real one would be called through async.ToGoroutine.
func slowSquares(delay time.Duration) func(context.Context, string) (string, error) {
	loads := 0
	return func(ctx context.Context, key string) (string, error) {
		n, err := strconv.ParseInt(key, 10, 32)
		if err != nil {
			return "", errNumber
		}
		loads++
		fmt.Printf("load %d: %d\n", loads, n)
		return fmt.Sprintf("%d (load %d)", n*n, loads), async.Sleep(ctx, delay)
	}
}
