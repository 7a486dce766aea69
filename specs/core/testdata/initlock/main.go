// Command initlock drives two loops in an init function and again in main, on a locked thread, and prints each error.
package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/aio/aio/async"
)

var finished, suspended *async.Loop

func init() {
	runtime.LockOSThread()
	finished = startLoop(func(context.Context) error { return nil })
	suspended = startLoop(async.Yield)
}

func startLoop(fn func(context.Context) error) *async.Loop {
	l, err := async.NewLoop()
	if err != nil {
		panic(err)
	}
	async.Spawn(l.Bind(context.Background()), fn)
	if err := l.RunOnce(); err != nil {
		panic(err)
	}
	return l
}

func main() {
	async.Spawn(finished.Bind(context.Background()), async.Yield)
	fmt.Println(finished.RunOnce())
	fmt.Println(finished.Close())
	fmt.Println(suspended.RunOnce())
	fmt.Println(suspended.Close())
}
