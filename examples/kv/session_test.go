package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
)

// These tests cover what cannot be seen from outside the process. The server's behaviour is in specs/servers.

// duplex makes a connection of a reader and a writer.
type duplex struct {
	io.Reader
	io.Writer
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

type writeFunc func([]byte) (int, error)

func (f writeFunc) Write(p []byte) (int, error) { return f(p) }

func encode(words ...string) string {
	s := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		s += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return s
}

func TestBatchTakesOneWriteAndNoAllocation(t *testing.T) {
	batch := strings.Repeat(encode("SET", "key", "value")+encode("GET", "key")+encode("INCR", "n")+"PING\r\n", 8)
	db := newStore(t.Context())
	allocations := func(batches int) float64 {
		return testing.AllocsPerRun(5, func() {
			reads, writes := 0, 0
			err := serve(db, duplex{
				readFunc(func(p []byte) (int, error) {
					if reads == batches {
						return 0, io.EOF
					}
					reads++
					return copy(p, batch), nil
				}),
				writeFunc(func(p []byte) (int, error) { writes++; return len(p), nil }),
			})
			if err != nil || writes != batches {
				t.Fatalf("%d batches took %d writes, and gave the error %v", batches, writes, err)
			}
		})
	}
	if extra := allocations(1010) - allocations(10); extra > 2 { // the counter's digits grow
		t.Errorf("1,000 more batches made %v more allocations", extra)
	}
}

func TestIdleConnectionKeepsNothingOfLargeRequests(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, request := range []string{encode("PING", strings.Repeat("x", 4<<20)), "*100000\r\n" + strings.Repeat("$3\r\nDEL\r\n", 100_000)} {
		before, kept := heap(), int64(0)
		idle := readFunc(func([]byte) (int, error) { kept = heap() - before; return 0, io.EOF })
		if err := serve(newStore(t.Context()), duplex{io.MultiReader(strings.NewReader(request), idle), io.Discard}); err != nil {
			t.Fatal(err)
		}
		runtime.KeepAlive(request)
		if kept > 128<<10 {
			t.Errorf("%d bytes are kept after %.20q", kept, request)
		}
	}
}

func TestTimerFreesKeyThatNobodyAsksFor(t *testing.T) {
	asynctest.Run(t, func(ctx context.Context) error {
		db := newStore(ctx)
		if err := serve(db, duplex{strings.NewReader("SET n 1 EX 60\r\nINCR n\r\n"), io.Discard}); err != nil {
			return err
		}
		for _, step := range []struct {
			sleep time.Duration
			keys  int
		}{{59 * time.Second, 1}, {2 * time.Second, 0}} {
			if err := async.Sleep(ctx, step.sleep); err != nil {
				return err
			} else if len(db.entries) != step.keys {
				return fmt.Errorf("%d keys at %v, want %d", len(db.entries), async.Now(ctx), step.keys)
			}
		}
		return nil
	})
}

func TestKeyIsGoneBeforeItsLateTimerRuns(t *testing.T) {
	err := async.Run(t.Context(), func(ctx context.Context) error {
		db := newStore(ctx)
		db.set([]byte("k"), []byte("v"), time.Millisecond)
		time.Sleep(2 * time.Millisecond) //aiovet:ignore holding the loop is what makes the timer late
		if db.find([]byte("k")) != nil {
			t.Error("the key has outlived its expiry")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
