package main

import (
	"context"
	"errors"

	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/stream"
)

const maxRooms, maxMembers, backlog = 1000, 1000, 64

// hub is the state of one shard. Only that shard's tasks touch it, so it needs no lock.
type hub struct {
	listener *stream.Listener
	rooms    map[string]*room
}

type room struct {
	messages *queue.Broadcast[[]byte]
	members  int
}

// join returns the new member's inbox, which any shard may use.
func (h *hub) join(ctx context.Context, name string) (*queue.Subscription[[]byte], error) {
	r := h.rooms[name]
	switch {
	case r == nil && len(h.rooms) == maxRooms:
		return nil, errors.New("there are too many rooms")
	case r == nil:
		r = &room{messages: queue.NewBroadcast[[]byte](ctx)}
		h.rooms[name] = r
	case r.members == maxMembers:
		return nil, errors.New("the room is full")
	}
	r.members++
	return r.messages.Subscribe(backlog), nil
}

func (h *hub) leave(name string, inbox *queue.Subscription[[]byte]) error {
	inbox.Close()
	h.rooms[name].members--
	if h.rooms[name].members == 0 {
		delete(h.rooms, name)
	}
	return nil
}

func (h *hub) say(name string, message []byte) error {
	r := h.rooms[name]
	if r == nil {
		return errors.New("nobody is in the room")
	}
	r.messages.Publish(message)
	return nil
}

func (h *hub) count() map[string]int {
	members := map[string]int{}
	for name, r := range h.rooms {
		members[name] = r.members
	}
	return members
}
