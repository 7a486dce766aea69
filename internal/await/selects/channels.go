package selects

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// channelWait is a goroutine's wait for the channel cases of a Select. A nil one stands for a Select that has none.
type channelWait struct {
	channels   []channel
	operations []reflect.SelectCase // those of channels, and then the receives that only end the wait

	interrupted atomic.Bool
	stop        chan struct{}

	mu     sync.Mutex   // The goroutine holds it while it blocks.
	finish func() error // the rest of the case that has happened, if one has
}

func (s *selection) newChannelWait(ctx context.Context) *channelWait {
	var w *channelWait
	for _, c := range s.cases {
		if c.kind != kindChannel {
			continue
		}
		if w == nil {
			w = &channelWait{stop: make(chan struct{})}
		}
		w.channels = append(w.channels, c.channel)
		w.operations = append(w.operations, c.channel.selectCase())
	}
	if w != nil {
		w.endOn(w.stop)
		w.endOn(ctx.Done())
	}
	return w
}

func (w *channelWait) endOn(ch <-chan struct{}) {
	w.operations = append(w.operations, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)})
}

// blockHere blocks a plain goroutine until an operation has happened, signal is set, or the wait is ended.
func (w *channelWait) blockHere(op string, signal *sched.Signal) {
	w.endOn(signal.Channel())
	_ = await.Block(context.Background(), nil, op, func(<-chan struct{}) bool {
		w.block()
		return true
	})
}

// blockBeside has a helper goroutine block, and then set signal. It returns once that runs, as await.Block does.
func (w *channelWait) blockBeside(signal *sched.Signal) {
	if w == nil {
		return
	}
	started := make(chan struct{})
	go func() {
		close(started)
		w.block()
		if !w.interrupted.Load() {
			signal.Set()
		}
	}()
	<-started
}

func (w *channelWait) block() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interrupted.Load() {
		return
	}
	defer func() {
		if value := recover(); value != nil { // A send on a closed channel is the caller's panic, not the process's.
			w.finish = func() error { panic(value) }
		}
	}()
	i, received, ok := reflect.Select(w.operations)
	if i < len(w.channels) {
		w.finish = func() error { return w.channels[i].finish(received, ok) }
	}
}

// interrupt ends the wait. Any goroutine may call it.
func (w *channelWait) interrupt() {
	if w != nil && !w.interrupted.Swap(true) {
		close(w.stop)
	}
}

// join ends the wait, which takes no time, and returns the rest of the case that has happened, or nil.
func (w *channelWait) join() func() error {
	if w == nil {
		return nil
	}
	w.interrupt()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.finish
}
