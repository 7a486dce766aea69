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
		s.remove(key, e)
		return nil
	}
	return e
}

func (s *store) remove(key []byte, e *entry) {
	e.persist()
	delete(s.entries, string(key))
}

// set gives key a copy of value, for the time ttl or, if that is zero, for good.
func (s *store) set(key, value []byte, ttl time.Duration) {
	e := s.entries[string(key)]
	if e == nil {
		e = new(entry)
		s.entries[string(key)] = e
	}
	e.overwrite(value)
	e.persist()
	if ttl > 0 {
		name, at := string(key), s.now().Add(ttl)
		e.expiry = &expiry{at, async.RunningLoop(s.ctx).CallAt(at, func() { delete(s.entries, name) })}
	}
}

func (e *entry) overwrite(value []byte) {
	if room := cap(e.value); room <= smallValue && len(value) <= room && room <= 2*len(value)+8 {
		e.value = append(e.value[:0], value...)
	} else {
		e.value = bytes.Clone(value)
	}
}

func (e *entry) persist() {
	if e.expiry != nil {
		e.expiry.timer.Cancel()
		e.expiry = nil
	}
}
