package web_test

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/web"
)

func Example() {
	visits := map[string]int{} // Handlers are tasks, so this needs no lock.
	count := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visits[r.URL.Path]++
		fmt.Fprint(w, "visit ", visits[r.URL.Path])
	})

	err := async.Run(context.Background(), func(ctx context.Context) error {
		l, err := gonet.Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		async.Spawn(ctx, func(ctx context.Context) error { return web.Serve(ctx, l, &http.Server{Handler: count}) })

		client := web.NewClient(ctx)
		for range 2 {
			resp, err := client.Get("http://" + l.Addr().String()) // This suspends the task, so the handler can run.
			if err != nil {
				return err
			}
			text, err := io.ReadAll(resp.Body)
			fmt.Println(string(text), err, resp.Body.Close())
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// visit 1 <nil> <nil>
	// visit 2 <nil> <nil>
	// <nil>
}
