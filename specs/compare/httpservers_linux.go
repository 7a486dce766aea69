package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
)

// Every server has the timeouts of web.ServeOn, as far as it can.
const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute

	greeting = `{"greeting":"hello"}`
)

func init() {
	children["serve-on"] = func([]string) error { return async.Run(context.Background(), serveOnLoop) }
	children["serve-http"] = listenAnd(func(l net.Listener) error { return standardServer(sleepOnGoroutine).Serve(l) })
	children["serve-web"] = listenAnd(func(l net.Listener) error {
		return async.Run(context.Background(), func(ctx context.Context) error { return web.Serve(ctx, l, standardServer(async.Sleep)) })
	})
	children["serve-fasthttp"] = listenAnd(func(l net.Listener) error {
		srv := &fasthttp.Server{Handler: greetFast, ReadTimeout: headerTimeout, IdleTimeout: idleTimeout, NoDefaultServerHeader: true}
		return srv.Serve(l)
	})
}

func listenAnd(serve func(net.Listener) error) func([]string) error {
	return func([]string) error {
		l, err := net.Listen("tcp", anyPort)
		if err != nil {
			return err
		}
		fmt.Println("listening on", l.Addr())
		return serve(l)
	}
}

func serveOnLoop(ctx context.Context) error {
	l, err := stream.Listen(ctx, "tcp", anyPort)
	if err != nil {
		return err
	}
	fmt.Println("listening on", l.Addr())
	return web.ServeOn(ctx, l, routes(async.Sleep))
}

type sleeper = func(context.Context, time.Duration) error

func sleepOnGoroutine(_ context.Context, d time.Duration) error {
	time.Sleep(d)
	return nil
}

func standardServer(sleep sleeper) *http.Server {
	return &http.Server{Handler: routes(sleep), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout}
}

// routes returns handlers that do next to nothing, so that the servers' own costs show.
func routes(sleep sleeper) http.Handler {
	greet := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, greeting)
	}
	large := make([]byte, 1_000_000)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /hello", greet)
	mux.HandleFunc("POST /order", takeOrder)
	mux.HandleFunc("GET /large", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(large) })
	mux.HandleFunc("POST /upload", func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	mux.HandleFunc("GET /events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for range 10 {
			_, _ = io.WriteString(w, "data: "+greeting+"\n\n")
			w.(http.Flusher).Flush()
		}
	})
	mux.HandleFunc("GET /sleep", func(w http.ResponseWriter, r *http.Request) {
		if sleep(r.Context(), time.Millisecond) == nil {
			greet(w, r)
		}
	})
	return mux
}

func takeOrder(w http.ResponseWriter, r *http.Request) {
	var order struct {
		Customer string
		Items    []struct {
			Name  string
			Count int
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"items":%d}`, len(order.Items))
}

func greetFast(c *fasthttp.RequestCtx) {
	if !c.IsGet() || string(c.Path()) != "/hello" {
		c.NotFound()
		return
	}
	c.SetContentType("application/json")
	c.SetBodyString(greeting)
}
