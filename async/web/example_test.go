package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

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

// An existing server gets a route that is a task.
func ExampleHandler() {
	loop, err := async.Start(context.Background())
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	hits := 0
	h := web.Handler(loop.Bind(context.Background()), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		hits++
		fmt.Fprintln(w, "hit", hits)
	}))
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	fmt.Print(w.Body)
	// Output: hit 1
}

// A Timeout bounds a client's call, although the request has no ctx.
func ExampleNewClient() {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()

	err := async.Run(context.Background(), func(ctx context.Context) error {
		client := web.NewClient(ctx)
		_, err := async.Timeout(ctx, 10*time.Millisecond, func(context.Context) (*http.Response, error) { return client.Get(silent.URL) })
		return err
	})
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output: true
}

// A stream that has no end of its own says goodbye when its server shuts down.
func ExampleUntilShutdown() {
	ticks := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for http.NewResponseController(w).Flush() == nil && async.Sleep(web.UntilShutdown(r.Context()), time.Hour) == nil {
			fmt.Fprintln(w, "tick")
		}
		fmt.Fprintln(w, "goodbye")
	})

	err := async.Run(context.Background(), func(ctx context.Context) error {
		l, err := gonet.Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := async.Spawn(ctx, func(ctx context.Context) error { return web.Serve(ctx, l, &http.Server{Handler: ticks}) })
		resp, err := web.NewClient(ctx).Get("http://" + l.Addr().String())
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		server.Cancel()
		text, err := io.ReadAll(resp.Body)
		fmt.Print(string(text))
		return err
	})
	fmt.Println(err)
	// Output:
	// goodbye
	// <nil>
}
