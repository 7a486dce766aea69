package fixes

import (
	"context"
	"sync"
	"time"
)

// This file has no golden twin, so a fix offered here fails the test.

func noError(ctx context.Context) {
	time.Sleep(1) // want `time.Sleep`
}

func shadowedContext(ctx context.Context) error {
	for ctx := range 3 {
		time.Sleep(time.Duration(ctx)) // want `time.Sleep`
	}
	return nil
}

func shadowedPackage(ctx context.Context) error {
	async := time.Second
	time.Sleep(async) // want `time.Sleep`
	return nil
}

func shadowedType(ctx context.Context) (point, error) {
	point := point{}
	time.Sleep(1) // want `time.Sleep`
	return point, nil
}

func notStatements(ctx context.Context) error {
	defer time.Sleep(1)                     // want `time.Sleep`
	for ; ctx.Err() == nil; time.Sleep(1) { // want `time.Sleep`
	}
	return nil
}

var mu sync.Mutex

func holding(ctx context.Context) error {
	mu.Lock()
	defer mu.Unlock()
	time.Sleep(1) // want `time.Sleep`
	return underCallersLock(ctx)
}

func underCallersLock(ctx context.Context) error {
	time.Sleep(1) // want `time.Sleep`
	return nil
}

func shared(ctx context.Context) error {
	time.Sleep(1) // want `a callback cannot await`
	return nil
}
