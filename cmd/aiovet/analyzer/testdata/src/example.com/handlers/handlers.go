package handlers

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/routes"
	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
)

var (
	ch chan int
	mu sync.Mutex
)

type site struct{ mux *http.ServeMux }

func newSite() *site {
	s := &site{mux: http.NewServeMux()}
	s.mux.HandleFunc("/", s.home)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *site) home(w http.ResponseWriter, r *http.Request) {
	time.Sleep(1) // want `time.Sleep blocks the loop`
	mu.Lock()
	defer mu.Unlock()
	w.Header().Set("", "")
	fmt.Fprint(w, "")  // want `await of fmt.Fprint while mu is held`
	io.ReadAll(r.Body) // want `await of io.ReadAll while mu is held`
}

func addRoutes(mux *http.ServeMux) {
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { <-ch }) // want `channel receive`
}

func offloaded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		async.ToGoroutine(r.Context(), func(context.Context) (int, error) {
			next.ServeHTTP(w, r)
			return 0, nil
		})
	})
}

// ordinary is never run as a task.
func ordinary(w http.ResponseWriter, _ *http.Request) {
	mu.Lock()
	defer mu.Unlock()
	fmt.Fprint(w, <-ch)
}

func onTheLoop(ctx context.Context, l net.Listener) {
	web.Handler(ctx, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ch })) // want `channel receive`
	web.ListenAndServe(ctx, "", newSite(), web.Grace(1))

	mux := http.NewServeMux()
	addRoutes(mux)
	mux.Handle("/offloaded", offloaded(http.HandlerFunc(ordinary)))
	web.Serve(ctx, l, &http.Server{
		Handler:   routes.Logged(http.StripPrefix("/", mux)),
		ConnState: func(net.Conn, http.ConnState) { <-ch },
	})

	var srv http.Server
	srv.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ch }) // want `channel receive`
	web.Serve(ctx, l, &srv)

	web.Handler(ctx, routes.New())                    // want `routes.New blocks the loop \(time.Sleep at routes.go:\d+\)`
	web.Handler(ctx, &routes.API{})                   // want `routes.API.ServeHTTP blocks the loop \(time.Sleep at routes.go:\d+\)`
	web.Handler(ctx, http.TimeoutHandler(nil, 1, "")) // want `http.TimeoutHandler blocks the loop; put it outside web.Handler`
}

func offTheLoop(ctx context.Context, l net.Listener, options []web.Option) {
	mux := http.NewServeMux()
	mux.HandleFunc("/", ordinary)
	mux.Handle("/task", web.Handler(ctx, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ch }))) // want `channel receive`
	go http.Serve(l, mux)
	web.Serve(ctx, l, &http.Server{Handler: mux}, web.Unwrapped())
	web.ListenAndServe(ctx, "", mux, options...)
}

func certificates(ctx context.Context, c net.Conn) {
	server := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		<-ch // want `channel receive`
		return nil, nil
	}}
	stream.Serve(ctx, nil, nil, stream.WithTLS(server))

	client := new(tls.Config)
	client.VerifyConnection = func(tls.ConnectionState) error {
		_, err := http.Get("") // want `http.Get blocks the loop`
		return err
	}
	stream.TLSClient(ctx, c, client)

	plain := &tls.Config{VerifyConnection: func(tls.ConnectionState) error { <-ch; return nil }}
	tls.Dial("tcp", "", plain)
	web.Serve(ctx, nil, &http.Server{TLSConfig: plain})
}
