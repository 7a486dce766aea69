package web_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
)

// ServeOn takes a listener, so the program can learn its port or listen on a Unix socket.
func ExampleServeOn() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		l, err := stream.Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		visits := 0 // Handlers are tasks, so this needs no lock.
		count := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			visits++
			fmt.Fprintln(w, "visit", visits, "to", r.URL.Path)
		})
		async.Spawn(ctx, func(ctx context.Context) error { return web.ServeOn(ctx, l, count, web.MaxConns(10_000)) })

		resp, err := web.NewClient(ctx).Get("http://" + l.Addr().String() + "/shop")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		_, err = io.Copy(os.Stdout, resp.Body)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: visit 1 to /shop
}
