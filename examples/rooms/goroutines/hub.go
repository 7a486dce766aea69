package main

import (
	"errors"
	"sync"
)

const maxRooms, maxMembers, backlog = 1000, 1000, 64

// hub is the state of one shard.
type hub struct {
	mu    sync.Mutex
	rooms map[string]room
}

// room has the inbox of each member, and whether that is still open.
type room map[chan []byte]bool

// join returns the new member's inbox, which is closed if it overflows.
func (h *hub) join(name string) (chan []byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.rooms[name]
	switch {
	case r == nil && len(h.rooms) == maxRooms:
		return nil, errors.New("there are too many rooms")
	case r == nil:
		r = room{}
		h.rooms[name] = r
	case len(r) == maxMembers:
		return nil, errors.New("the room is full")
	}
	inbox := make(chan []byte, backlog)
	r[inbox] = true
	return inbox, nil
}

func (h *hub) leave(name string, inbox chan []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.rooms[name], inbox)
	if len(h.rooms[name]) == 0 {
		delete(h.rooms, name)
	}
}

func (h *hub) say(name string, message []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.rooms[name]
	if r == nil {
		return errors.New("nobody is in the room")
	}
	for inbox, open := range r {
		if !open {
			continue
		}
		select {
		case inbox <- message:
		default:
			close(inbox)
			r[inbox] = false
		}
	}
	return nil
}

func (h *hub) count(members map[string]int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, r := range h.rooms {
		members[name] = len(r)
	}
}
