// Package routes has handlers and a client for another package to use.
package routes

import (
	"context"
	"net/http"
	"time"

	"client"
	"github.com/aio/aio/async/web"
)

type API struct{}

func (*API) ServeHTTP(http.ResponseWriter, *http.Request) { time.Sleep(1) }

func New() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { time.Sleep(1) })
	return mux
}

func Logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) })
}

func Fetch(c *http.Client) { c.Get("") }

func REST(ctx context.Context) *client.REST { return client.NewREST(web.NewClient(ctx)) }
