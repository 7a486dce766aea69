// Embedded is an ordinary net/http server, whose handlers are goroutines, with a loop inside. The loop owns a cache, which
// therefore needs no lock, and the handlers reach it through async.Call.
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
	if err := serve(*addr, newCache(*ttl, slowSquares(*delay))); err != nil {
		log.Fatal(err)
	}
}

func serve(addr string, squares *cache[string, string]) (err error) {
	loop, err := async.Start(context.Background())
	if err != nil {
		return err
	}
	// The loop closes after the server has drained, since Call fails from then on.
	defer func() { err = errors.Join(err, loop.Close()) }()

	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Println("listening on", listener.Addr())
	server := &http.Server{Handler: routes(loop, squares), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-interrupted.Done():
		stop() // A second Ctrl-C kills.
	}
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}

func routes(loop *async.Loop, squares *cache[string, string]) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /square/{n}", func(w http.ResponseWriter, r *http.Request) {
		// The request's ctx ends if the client goes away.
		answer, err := async.Call(r.Context(), loop, func(ctx context.Context) (string, error) {
			return squares.get(ctx, r.PathValue("n"))
		})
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
