// Aggregate is an ordinary net/http server that answers each request from five back ends of different types. Its handler runs
// on a goroutine, and only the fan-out in page.go runs on a loop.
//
//	go run ./examples/aggregate
//	curl http://127.0.0.1:8080/page/ada
//
// Without -backends it starts stand-ins, which hang now and then. A page then lacks its offers or its notices, while a hedge
// gets the quote all the same. Ctrl-C lets the requests under way finish.
//
// twin_test.go has the same fan-out on errgroup, and go test -bench . ./examples/aggregate times the two.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/web"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("aggregate: ")
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	base := flag.String("backends", "", "base URL of the back ends (default: stand-ins in this process)")
	flag.Parse()
	if u, err := url.Parse(*base); flag.NArg() > 0 || *base != "" && (err != nil || u.Host == "") {
		fmt.Fprintln(os.Stderr, "usage: aggregate [flags]\nThe base URL has a scheme and a host, as in http://127.0.0.1:9000.")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills.
	if err := run(ctx, *addr, strings.TrimSuffix(*base, "/")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, addr, base string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	if base == "" {
		standIns := httptest.NewServer(demo(sometimesSlow))
		defer standIns.Close()
		base = standIns.URL
	}
	loop, err := async.Start(ctx)
	if err != nil {
		return err
	}
	b := overHTTP(web.NewClient(loop.Bind(ctx)), base)
	server := &http.Server{Handler: routes(onLoop(loop, b)), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
	fmt.Println("listening on", listener.Addr())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		err = server.Shutdown(grace)
	}
	return errors.Join(err, loop.Close())
}

// pageFunc makes the page of a user. It blocks its goroutine.
type pageFunc func(ctx context.Context, id string) (Page, error)

// onLoop makes each page in a task of loop. That task is cancelled if the client leaves.
func onLoop(loop *async.Loop, b backends) pageFunc {
	return func(ctx context.Context, id string) (Page, error) {
		return async.Call(ctx, loop, func(ctx context.Context) (Page, error) { return b.page(ctx, id) })
	}
}

func routes(page pageFunc) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /page/{id}", func(w http.ResponseWriter, r *http.Request) {
		switch p, err := page(r.Context(), r.PathValue("id")); {
		case errors.Is(err, errNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, context.DeadlineExceeded):
			http.Error(w, err.Error(), http.StatusGatewayTimeout)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadGateway)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(p) // This fails only if the client has left.
		}
	})
	return mux
}
