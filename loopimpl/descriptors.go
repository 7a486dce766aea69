package loopimpl

import (
	"errors"
	"fmt"
	"math"

	"github.com/aio/aio/internal/netio/system"
)

// descriptors is the default loop's Descriptors.
type descriptors struct {
	loop     *defaultLoop
	byNumber map[uintptr]*descriptor
}

// descriptor joins the reader and the writer of one descriptor, which the selector takes as one entry.
type descriptor struct {
	loop           *defaultLoop
	entry          *system.Entry
	interest       system.Events
	reader, writer *removable
}

// removable is what the ready deque holds for a reader or a writer. It does nothing if that has been removed meanwhile.
type removable struct{ cb Callback }

func (r *removable) Run() {
	if r.cb != nil {
		r.cb.Run()
	}
}

func (d *descriptor) Ready(events system.Events) {
	if events&d.interest&system.Readable != 0 {
		d.loop.CallSoon(d.reader)
	}
	if events&d.interest&system.Writable != 0 {
		d.loop.CallSoon(d.writer)
	}
}

func (ds *descriptors) AddReader(fd uintptr, cb Callback) (func(), error) {
	return ds.add(fd, system.Readable, "reader", cb)
}

func (ds *descriptors) AddWriter(fd uintptr, cb Callback) (func(), error) {
	return ds.add(fd, system.Writable, "writer", cb)
}

func (ds *descriptors) add(fd uintptr, side system.Events, role string, cb Callback) (func(), error) {
	s, err := ds.loop.openSelector()
	if err != nil {
		return nil, err
	}
	d := ds.byNumber[fd]
	switch {
	case fd > math.MaxInt32:
		return nil, fmt.Errorf("%d is no descriptor; pass one that is open", fd)
	case d == nil:
		d = &descriptor{loop: ds.loop}
		d.entry, err = s.AddLevel(int(fd), side, d)
	case d.interest&side != 0:
		return nil, fmt.Errorf("descriptor %d already has a %s; cancel that one first", fd, role)
	default:
		err = s.SetInterest(d.entry, d.interest|side)
	}
	if errors.Is(err, system.ErrFull) {
		return nil, fmt.Errorf("descriptor %d: %w", fd, err)
	}
	if err != nil {
		return nil, fmt.Errorf("descriptor %d: %w; pass an open pipe, socket or terminal, not a regular file or another device", fd, err)
	}
	if ds.byNumber == nil {
		ds.byNumber = map[uintptr]*descriptor{}
	}
	ds.byNumber[fd] = d
	d.interest |= side
	ds.loop.core.Polls.AddWatchers(1)
	r := &removable{cb}
	if side == system.Readable {
		d.reader = r
	} else {
		d.writer = r
	}
	return func() {
		if r.cb == nil || ds.loop.closed {
			return
		}
		r.cb = nil
		ds.loop.core.Polls.AddWatchers(-1)
		d.interest &^= side
		if d.interest != 0 {
			_ = s.SetInterest(d.entry, d.interest) // This fails only if the descriptor is already closed.
			return
		}
		s.Remove(d.entry)
		delete(ds.byNumber, fd)
	}, nil
}
