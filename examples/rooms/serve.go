package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/shard"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
)

const maxName, maxMessage = 64, 4 << 10

type service struct{ shards *shard.Set[*hub] }

// serve runs n shards until ctx ends. It calls listening once all of them are.
func serve(ctx context.Context, addr string, n int, listening func(addr string)) error {
	// An ordinary listener picks the port for ":0", and fails if another process has it. One with ReusePort would share it.
	probe, err := stream.Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	addr = probe.Addr().String()
	probe.Close()
	var opts []stream.ListenOption
	if n > 1 {
		opts = append(opts, stream.ReusePort())
	}
	shards, err := shard.Start(ctx, n, func(ctx context.Context, _ int) (*hub, error) {
		l, err := stream.Listen(ctx, "tcp", addr, opts...)
		return &hub{listener: l, rooms: map[string]*room{}}, err
	})
	if err != nil {
		return err
	}
	defer shards.Close()
	listening(addr)

	s, mux := service{shards}, http.NewServeMux()
	mux.HandleFunc("GET /rooms", s.list)
	mux.HandleFunc("GET /rooms/{room}", s.follow)
	mux.HandleFunc("POST /rooms/{room}", s.say)
	handler := http.NewCrossOriginProtection().Handler(mux) // Otherwise any web page could speak in a room.
	return shard.Each(ctx, shards, func(ctx context.Context, h *hub) error { return web.ServeOn(ctx, h.listener, handler) })
}

// inRoom calls fn on the shard of the request's room. It does so even if the client has left, so that a member always leaves.
func (s service) inRoom(r *http.Request, fn func(ctx context.Context, h *hub, name string) error) error {
	name := r.PathValue("room")
	_, err := shard.Call(context.WithoutCancel(r.Context()), s.shards, s.shards.For(name),
		func(ctx context.Context, h *hub) (bool, error) { return true, fn(ctx, h, name) })
	return err
}

func (s service) follow(w http.ResponseWriter, r *http.Request) {
	if len(r.PathValue("room")) > maxName {
		http.Error(w, "the room's name is too long", http.StatusBadRequest)
		return
	}
	var inbox *queue.Subscription[[]byte]
	if err := s.inRoom(r, func(ctx context.Context, h *hub, name string) (err error) {
		inbox, err = h.join(ctx, name)
		return err
	}); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer func() {
		_ = s.inRoom(r, func(_ context.Context, h *hub, name string) error { return h.leave(name, inbox) })
	}()

	w.Header().Set("Content-Type", "text/event-stream")
	for http.NewResponseController(w).Flush() == nil {
		message, err := inbox.Get(web.UntilShutdown(r.Context()))
		if inbox.Missed() > 0 {
			panic(http.ErrAbortHandler) // The member must not take what it has got for the whole conversation.
		}
		if err != nil {
			return
		}
		fmt.Fprintf(w, "data: %s\n\n", message)
	}
}

func (s service) say(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if err != nil {
		http.Error(w, "the message is too long, or incomplete", http.StatusRequestEntityTooLarge)
		return
	}
	message, _ := json.Marshal(string(text)) // A line break must not end the event.
	if err := s.inRoom(r, func(_ context.Context, h *hub, name string) error { return h.say(name, message) }); err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
	}
}

func (s service) list(w http.ResponseWriter, r *http.Request) {
	counts, err := shard.Map(r.Context(), s.shards, func(_ context.Context, h *hub) (map[string]int, error) { return h.count(), nil })
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	for _, more := range counts[1:] {
		maps.Copy(counts[0], more)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(counts[0])
}
