package routers

import (
	"context"
	"net/http"
	"router"

	"example.com/routes"
	"github.com/aio/aio/async"
	"github.com/aio/aio/async/web"
)

var ch chan int

func offloaded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		async.ToGoroutine(r.Context(), func(context.Context) (int, error) {
			next.ServeHTTP(w, r)
			return 0, nil
		})
	})
}

func authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-ch // want `channel receive`
		next.ServeHTTP(w, r)
	})
}

func ordinary(http.ResponseWriter, *http.Request) { <-ch }

func users(r router.Router) {
	r.Get("/", func(http.ResponseWriter, *http.Request) { <-ch }) // want `channel receive`
}

func groups(ctx context.Context, unknown func(http.Handler) http.Handler) {
	r := router.New()
	r.Use(router.Logger, router.Compress(1), routes.Logged, authenticated)
	r.With(router.Logger).Get("/", func(http.ResponseWriter, *http.Request) { <-ch }) // want `channel receive`
	r.Route("/users", users)
	r.Route("/orders", func(r router.Router) {
		r.Get("/", func(http.ResponseWriter, *http.Request) { <-ch }) // want `channel receive`
	})

	r.With(offloaded).Get("/", ordinary)
	r.With(unknown).Get("/", ordinary)
	r.Route("/reports", func(r router.Router) {
		r.Use(offloaded)
		r.Get("/", ordinary)
	})
	web.Handler(ctx, r)
}

func allOffloaded(ctx context.Context) {
	r := router.New()
	r.Use(offloaded)
	r.Get("/", ordinary)
	r.Route("/", func(r router.Router) { r.Get("/", ordinary) })
	web.Handler(ctx, r)
}

func defaultMux(ctx context.Context) {
	http.HandleFunc("/", func(http.ResponseWriter, *http.Request) { <-ch }) // want `channel receive`
	web.ListenAndServe(ctx, "", nil)
}
