package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"io"
	"net"
	"net/http"
	"time"
)

const maxName, maxMessage = 64, 4 << 10

const grace, stall = 5 * time.Second, time.Minute

type service struct {
	shards   []hub
	seed     maphash.Seed
	stopping <-chan struct{}
}

// serve runs n shards until ctx ends.
func serve(ctx context.Context, addr string, n int, listening func(addr string)) error {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	listening(l.Addr().String())

	s, mux := service{make([]hub, n), maphash.MakeSeed(), ctx.Done()}, http.NewServeMux()
	for i := range s.shards {
		s.shards[i].rooms = map[string]room{}
	}
	mux.HandleFunc("GET /rooms", s.list)
	mux.HandleFunc("GET /rooms/{room}", s.follow)
	mux.HandleFunc("POST /rooms/{room}", s.say)
	srv := &http.Server{
		Handler:           http.NewCrossOriginProtection().Handler(mux), // Otherwise any web page could speak in a room.
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       stall,
		WriteTimeout:      stall,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(l) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if srv.Shutdown(patience) != nil {
		_ = srv.Close()
	}
	return err
}

// roomOf returns the request's room and its shard.
func (s service) roomOf(r *http.Request) (*hub, string) {
	name := r.PathValue("room")
	return &s.shards[maphash.String(s.seed, name)%uint64(len(s.shards))], name
}

func (s service) follow(w http.ResponseWriter, r *http.Request) {
	h, name := s.roomOf(r)
	if len(name) > maxName {
		http.Error(w, "the room's name is too long", http.StatusBadRequest)
		return
	}
	inbox, err := h.join(name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer h.leave(name, inbox)

	w.Header().Set("Content-Type", "text/event-stream")
	controller := http.NewResponseController(w)
	extend := func() { _ = controller.SetWriteDeadline(time.Now().Add(stall)) } // WriteTimeout would end a quiet stream.
	defer extend()
	for controller.Flush() == nil {
		select {
		case message, open := <-inbox:
			if !open {
				panic(http.ErrAbortHandler) // The member must not take what it has got for the whole conversation.
			}
			extend()
			fmt.Fprintf(w, "data: %s\n\n", message)
		case <-r.Context().Done():
			return
		case <-s.stopping:
			return
		}
	}
}

func (s service) say(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if err != nil {
		http.Error(w, "the message is too long, or incomplete", http.StatusRequestEntityTooLarge)
		return
	}
	message, _ := json.Marshal(string(text)) // A line break must not end the event.
	h, name := s.roomOf(r)
	if err := h.say(name, message); err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
	}
}

func (s service) list(w http.ResponseWriter, _ *http.Request) {
	members := map[string]int{}
	for i := range s.shards {
		s.shards[i].count(members)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(members)
}
