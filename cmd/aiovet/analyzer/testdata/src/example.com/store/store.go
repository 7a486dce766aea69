// Package store puts nothing on the loop itself, so it is reported only where it is called.
package store

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/async"
)

type DB[T any] struct {
	mu sync.Mutex
	ch chan T
}

func Load() { load() }
func load() { time.Sleep(1) }

func (db *DB[T]) Next() T            { return <-db.ch }
func Serve(context.Context) error    { select {} }
func Prefetch()                      { go load() }
func Pause(ctx context.Context)      { async.Yield(ctx) }
func Each(fn func())                 { fn() }
func Detach(fn func())               { go fn() }
func Start(l *async.Loop, fn func()) { l.CallSoon(fn) }

func Worker() func(context.Context) error {
	return func(context.Context) error { load(); return nil }
}

func (db *DB[T]) Flush(ctx context.Context) {
	db.mu.Lock()
	defer db.mu.Unlock()
	async.Yield(ctx)
}

func (db *DB[T]) Put(v T) {
	db.ch <- v //aiovet:ignore the buffer has room for every writer
}
