// Embedded is an ordinary net/http server with one loop inside. The handlers hand work to the loop, which holds a cache
// that needs no lock.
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
	if flag.Parse(); flag.NArg() > 0 || min(*ttl, *delay) < 0 {
		fmt.Fprintln(os.Stderr, "usage: embedded [flags]\nNo duration may be negative.")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := run(*addr, *ttl, *delay); err != nil {
		log.Fatal(err)
	}
}

func run(addr string, ttl, delay time.Duration) error {
	loop, err := async.NewLoop()
	if err != nil {
		return err
	}
	go func() {
		if err := loop.RunForever(); err != nil && !errors.Is(err, async.ErrClosed) {
			log.Fatal(err)
		}
	}()

	squares := newCache(ttl, slowSquares(delay))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /square/{n}", func(w http.ResponseWriter, r *http.Request) {
		// This goroutine must not touch the cache, so a task does. The task is cancelled if the client goes away.
		ctx, n := loop.Bind(r.Context()), r.PathValue("n")
		answer, err := async.Go(ctx, func(ctx context.Context) (string, error) { return squares.get(ctx, n) }).Await(ctx)
		switch {
		case errors.Is(err, errNumber):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, answer)
		}
	})

	// The loop closes second, since the handlers that are finishing still need it.
	err = serve(addr, mux)
	return errors.Join(err, loop.Close())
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

// serve returns after Ctrl-C, once the requests under way have been answered.
func serve(addr string, handler http.Handler) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stop() // a second Ctrl-C kills
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}
