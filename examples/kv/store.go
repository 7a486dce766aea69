package main

import (
	"bytes"
	"context"
	"time"

	"github.com/aio/aio/async"
)

// smallValue is the size up to which a value is overwritten in place, and so must be copied before an await. A larger
// one never changes, so any number of suspended replies can share it.
const smallValue = 16 << 10

// store is the keys. It needs no lock: tasks and timers run one at a time, and nothing here awaits.
type store struct {
	ctx     context.Context // names the loop
	entries map[string]*entry
}

type entry struct {
	key    string
	value  []byte
	expiry *expiry // nil if the key stays
}

type expiry struct {
	at    time.Time
	timer *async.Handle
}

func newStore(ctx context.Context) *store {
	return &store{ctx: ctx, entries: map[string]*entry{}}
}

func (s *store) now() time.Time { return async.Now(s.ctx) }

// find returns key's entry, or nil. It checks the time, since a request can be ahead of a due timer in the same turn.
func (s *store) find(key []byte) *entry {
	e := s.entries[string(key)]
	if e != nil && e.expiry != nil && !s.now().Before(e.expiry.at) {
		s.remove(e)
		return nil
	}
	return e
}

func (s *store) remove(e *entry) {
	e.persist()
	delete(s.entries, e.key)
}

// set gives key a value for the time ttl or, if that is zero, for good. It copies a small value, and keeps a larger one.
func (s *store) set(key, value []byte, ttl time.Duration) {
	e := s.entries[string(key)]
	if e == nil {
		e = &entry{key: string(key)}
		s.entries[e.key] = e
	}
	e.overwrite(value)
	e.persist()
	if ttl > 0 {
		at := s.now().Add(ttl)
		e.expiry = &expiry{at, async.RunningLoop(s.ctx).CallAt(at, func() { delete(s.entries, e.key) })}
	}
}

func (e *entry) overwrite(value []byte) {
	switch room := cap(e.value); {
	case len(value) > smallValue:
		e.value = value
	case room <= smallValue && len(value) <= room && room <= 2*len(value)+8:
		e.value = append(e.value[:0], value...)
	default:
		e.value = bytes.Clone(value)
	}
}

func (e *entry) persist() {
	if e.expiry != nil {
		e.expiry.timer.Cancel()
		e.expiry = nil
	}
}
