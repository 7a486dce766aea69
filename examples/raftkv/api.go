package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/examples/raftkv/internal/node"
)

// requestTimeout is how long a request waits for a majority.
const requestTimeout = 3 * time.Second

// api is a node's HTTP interface. Its handlers run as tasks, beside the node's own.
type api struct{ node *node.Node }

func newAPI(n *node.Node) http.Handler {
	a := api{n}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /keys/{key...}", a.get)
	mux.HandleFunc("PUT /keys/{key...}", a.put)
	mux.HandleFunc("GET /leader", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, n.Leader()) })
	return mux
}

func (a api) get(w http.ResponseWriter, r *http.Request) {
	var value []byte
	found, err := async.Timeout(r.Context(), requestTimeout, func(ctx context.Context) (found bool, err error) {
		value, found, err = a.node.Get(ctx, r.PathValue("key"))
		return found, err
	})
	switch {
	case err != nil:
		http.Error(w, "no majority answered; try again", http.StatusServiceUnavailable)
	case !found:
		http.Error(w, "no such key", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(value)
	}
}

func (a api) put(w http.ResponseWriter, r *http.Request) {
	value, err := io.ReadAll(io.LimitReader(r.Body, node.MaxValue+1))
	if err != nil {
		http.Error(w, "reading the value: "+err.Error(), http.StatusBadRequest)
		return
	}
	_, err = async.Timeout(r.Context(), requestTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, a.node.Put(ctx, r.PathValue("key"), value)
	})
	switch {
	case errors.Is(err, node.ErrTooLarge):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, "no majority answered, and the value may yet be stored; try again", http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}
