package inspect_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
)

func ExampleSnapshot() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		for range 3 {
			async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) }, async.Named("worker"))
		}
		if err := async.Yield(ctx); err != nil {
			return err
		}
		tree, err := inspect.Snapshot(ctx, async.RunningLoop(ctx))
		if err != nil {
			return err
		}
		fmt.Print(tree)
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// tasks 4, ready 0, timers 3, descriptors 0, pool queue 0, turns 2, stalls 0
	// main #1: running
	//   worker ×3: suspended in async.Sleep
}

func ExampleCounters() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })
		counts := inspect.Counters(async.RunningLoop(ctx))
		fmt.Println(counts.Tasks, "tasks,", counts.Ready, "ready")
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output: 2 tasks, 1 ready
}

func ExampleHandler() {
	loop, err := async.Start(context.Background())
	if err != nil {
		fmt.Println(err)
		return
	}
	defer loop.Close()
	mux := http.NewServeMux()
	mux.Handle("/debug/aio/", inspect.Handler(loop))

	// A program would serve mux on a private address, and open the page in a browser.
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/debug/aio/", nil))
	fmt.Println(response.Code, response.Header().Get("Content-Type"))
	// Output: 200 text/html; charset=utf-8
}
