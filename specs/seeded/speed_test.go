package seeded_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
)

var figures = flag.Bool("figures", false, "print how many seeds a second Explore runs")

// TestSpeed runs on any runtime. What aiotest costs is the ratio of its figures to those of go test. It is no benchmark
// because a bubble needs a *testing.T.
func TestSpeed(t *testing.T) {
	if !*figures {
		t.Skip("pass -figures")
	}
	for _, c := range []struct {
		name  string
		seeds int
		main  func(context.Context) error
	}{
		{"three philosophers", 5000, offLoop(func() error { return philosophers(true) })},
		{"1,000 items through 8 workers", 500, offLoop(workerPool)},
		{"9 requests over net/http", 300, requests},
	} {
		start := time.Now()
		asynctest.Explore(t, c.seeds, c.main, asynctest.Goroutines(t))
		fmt.Printf("%s: %.0f seeds a second\n", c.name, float64(c.seeds)/time.Since(start).Seconds())
	}
}

// workerPool does nothing but synchronise, which is the worst case for aiotest.
func workerPool() error {
	items, sum := make(chan int), 0
	go func() {
		defer close(items)
		for i := range 1000 {
			items <- i
		}
	}()
	var mu sync.Mutex
	each(8, func(int) {
		for i := range items {
			mu.Lock()
			sum += i
			mu.Unlock()
		}
	})
	return unless(sum == 999*1000/2, "the sum is %d", sum)
}

func requests(ctx context.Context) error {
	l, err := gonet.Listen(ctx, "tcp", ":80")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.NotFoundHandler()}
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{DialContext: gonet.NewDialer(ctx).DialContext}}
	get := func() {
		for range 3 {
			response, err := client.Get("http://localhost/")
			if err != nil {
				panic(err)
			}
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	}
	return offLoop(func() error { return together(get, get, get) })(ctx)
}
