package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/examples/raftkv/internal/node"
	"github.com/aio/aio/timeout"
)

const (
	// requestTimeout is how long a request waits for a majority.
	requestTimeout = 3 * time.Second
	// A node takes maxLarge values of more than smallValue bytes at a time. The rest wait unread, so they take no memory.
	smallValue = 16 << 10
	maxLarge   = 4
	// uploadTimeout is how long a large value has to arrive once its turn has come.
	uploadTimeout = 10 * time.Second
)

var errBody = errors.New("reading the value")

// api is a node's HTTP interface. Its handlers run as tasks, beside the node's own.
type api struct {
	node   *node.Node
	large  *lock.Semaphore
	stored int // how many large values have been stored
}

func newAPI(ctx context.Context, n *node.Node) http.Handler {
	a := &api{node: n, large: lock.NewSemaphore(ctx, maxLarge)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /keys/{key...}", a.get)
	mux.HandleFunc("PUT /keys/{key...}", a.put)
	mux.HandleFunc("GET /leader", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, n.Leader()) })
	return mux
}

func (a *api) get(w http.ResponseWriter, r *http.Request) {
	var value node.Value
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
		_, _ = value.WriteTo(w)
	}
}

func (a *api) put(w http.ResponseWriter, r *http.Request) {
	err := a.store(r.Context(), r.PathValue("key"), r.Body)
	switch {
	case errors.Is(err, node.ErrTooLarge):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	case errors.Is(err, errBody):
		w.Header().Set("Connection", "close")
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, "no majority answered, and the value may yet be stored; try again", http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

func (a *api) store(ctx context.Context, key string, body io.Reader) error {
	var value bytes.Buffer
	readUpTo := func(size int) error {
		if _, err := value.ReadFrom(io.LimitReader(body, int64(size-value.Len()))); err != nil {
			return fmt.Errorf("%w: %w", errBody, err)
		}
		return nil
	}
	put := func(ctx context.Context) error { return a.node.Put(ctx, key, value.Bytes()) }
	if err := readUpTo(smallValue + 1); err != nil {
		return err
	}
	if value.Len() <= smallValue {
		return timeout.Do(ctx, requestTimeout, put)
	}

	if err := a.awaitTurn(ctx); err != nil {
		return err
	}
	defer a.large.Release()
	if err := timeout.Do(ctx, uploadTimeout, func(context.Context) error { return readUpTo(node.MaxValue + 1) }); err != nil {
		return err
	}
	if err := timeout.Do(ctx, requestTimeout, put); err != nil {
		return err
	}
	a.stored++
	return nil
}

// awaitTurn acquires a.large. It waits for as long as the values ahead are being stored, and fails once none has been for
// requestTimeout.
func (a *api) awaitTurn(ctx context.Context) error {
	for {
		before := a.stored
		err := timeout.Do(ctx, requestTimeout, a.large.Acquire)
		if err == nil || ctx.Err() != nil || a.stored == before {
			return err
		}
	}
}
