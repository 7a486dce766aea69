package parity_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/future"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// recording is one line of a corpus file. See testdata/README.md.
type recording struct {
	Name                   string
	Futures, Locks, Events int
	Semaphores, Queues     []int
	Tasks                  map[string][]op
	Trace                  []string
}

// op is [kind, arguments...], as JSON decodes it.
type op []any

func (o op) number(i int) int { return int(o[i].(float64)) }

func (o op) delay(i int) time.Duration { return time.Duration(o.number(i)) * time.Microsecond }

func (o op) text(i int) string {
	s, _ := o[i].(string) // null stands for none
	return s
}

func (o op) block(i int) (ops []op) {
	for _, inner := range o[i].([]any) {
		ops = append(ops, inner.([]any))
	}
	return ops
}

// numberedError is the error that a program raises on purpose.
type numberedError int

func (f numberedError) Error() string { return "error:" + strconv.Itoa(int(f)) }

func show(v int, err error) string {
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case err != nil:
		return err.Error()
	}
	return strconv.Itoa(v)
}

// interpreter does on aio what the Interpreter class of testdata/record.py does on asyncio.
type interpreter struct {
	recording  *recording
	root       context.Context
	loop       *async.Loop
	epoch      time.Time
	refs       map[string]async.Awaitable[int]
	handles    map[string]*async.Handle
	locks      []*lock.Mutex
	semaphores []*lock.Semaphore
	events     []*lock.Event
	queues     []*queue.Queue[int]
	trace      []string
}

func newInterpreter(ctx context.Context, p *recording) *interpreter {
	in := &interpreter{
		recording: p, root: ctx, loop: async.RunningLoop(ctx), epoch: async.Now(ctx),
		refs: map[string]async.Awaitable[int]{}, handles: map[string]*async.Handle{},
	}
	for i := range p.Futures {
		in.refs["f"+strconv.Itoa(i)] = async.NewFuture[int](ctx)
	}
	for range p.Locks {
		in.locks = append(in.locks, lock.NewMutex(ctx))
	}
	for range p.Events {
		in.events = append(in.events, lock.NewEvent(ctx))
	}
	for _, n := range p.Semaphores {
		in.semaphores = append(in.semaphores, lock.NewSemaphore(ctx, n))
	}
	for _, n := range p.Queues {
		if n == 0 {
			n = queue.Unbounded
		}
		in.queues = append(in.queues, queue.New[int](ctx, n))
	}
	return in
}

func (in *interpreter) log(who, what string) {
	in.trace = append(in.trace, fmt.Sprintf("%d %s %s", async.Now(in.root).Sub(in.epoch).Microseconds(), who, what))
}

func (in *interpreter) start(ctx context.Context, name string) {
	in.refs[name] = async.Go(ctx, func(ctx context.Context) (int, error) {
		in.log(name, "start")
		if err := in.block(ctx, name, in.recording.Tasks[name]); err != nil {
			in.log(name, "end "+show(0, err))
			return 0, err
		}
		in.log(name, "end ok")
		return strconv.Atoi(name[1:])
	})
}

func (in *interpreter) block(ctx context.Context, who string, ops []op) error {
	for _, o := range ops {
		result, err := in.do(ctx, who, o)
		if err != nil {
			return err
		}
		in.log(who, strings.TrimSpace(o.text(0)+" "+result))
	}
	return nil
}

func (in *interpreter) do(ctx context.Context, who string, o op) (result string, err error) {
	switch o.text(0) {
	case "sleep":
		err = async.Sleep(ctx, o.delay(1))
	case "go":
		in.start(ctx, o.text(1))
	case "raise":
		err = numberedError(o.number(1))
	case "set":
		result = describeOutcome(in.future(o.text(1)).SetResult(o.number(2)))
	case "fail":
		result = describeOutcome(in.future(o.text(1)).SetError(numberedError(o.number(2))))
	case "await":
		result = show(in.refs[o.text(1)].Await(ctx))
	case "gather":
		values, err := async.Gather(ctx, in.named(o[1])...)
		result = joined(values, strconv.Itoa)
		if err != nil {
			result = show(0, err)
		}
	case "settled":
		results, err := gather.Settled(ctx, in.named(o[1])...)
		return joined(results, showResult), err
	case "wait":
		return in.wait(ctx, o)
	case "soon":
		in.handles[o.text(1)] = in.loop.CallSoon(in.callback(o.text(1), o.text(2)))
	case "later":
		in.handles[o.text(2)] = in.loop.CallLater(o.delay(1), in.callback(o.text(2), o.text(3)))
	case "unschedule":
		in.handles[o.text(1)].Cancel()
	case "on_done":
		in.refs[o.text(1)].OnDone(func(int, error) { in.log(o.text(2), "run") })
	case "cancel_later":
		victim := in.refs[o.text(2)]
		in.loop.CallLater(o.delay(1), func() { victim.Cancel() })
	case "timeout":
		return in.timeout(ctx, who, o)
	default:
		return in.doSync(ctx, who, o)
	}
	return result, err
}

func (in *interpreter) doSync(ctx context.Context, who string, o op) (result string, err error) {
	switch i := o.number(1); o.text(0) {
	case "lock":
		err = in.holding(ctx, who, o, in.locks[i].Lock, in.locks[i].Unlock)
	case "semaphore":
		err = in.holding(ctx, who, o, in.semaphores[i].Acquire, in.semaphores[i].Release)
	case "event_set":
		in.events[i].Set()
	case "event_clear":
		in.events[i].Clear()
	case "event_wait":
		err = in.events[i].Wait(ctx)
	case "put":
		err = in.queues[i].Put(ctx, o.number(2))
	case "get":
		v, err := in.queues[i].Get(ctx)
		return strconv.Itoa(v), err
	default:
		panic("unknown operation " + o.text(0))
	}
	return "", err
}

func (in *interpreter) holding(ctx context.Context, who string, o op, acquire func(context.Context) error, release func()) error {
	if err := acquire(ctx); err != nil {
		return err
	}
	defer release()
	in.log(who, "acquired")
	return in.block(ctx, who, o.block(2))
}

func (in *interpreter) timeout(ctx context.Context, who string, o op) (string, error) {
	err := timeout.Do(ctx, o.delay(1), func(ctx context.Context) error { return in.block(ctx, who, o.block(2)) })
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return "expired", nil
	}
	return "ok", err
}

func (in *interpreter) wait(ctx context.Context, o op) (_ string, err error) {
	until := map[string]wait.Until{"all": wait.AllCompleted, "first": wait.FirstCompleted, "error": wait.FirstError}[o.text(1)]
	var done []async.Awaitable[int]
	if o[3] == nil {
		done, _, err = wait.Wait(ctx, until, in.named(o[2])...)
	} else {
		done, _, err = wait.Within(ctx, o.delay(3), until, in.named(o[2])...)
	}
	return "[" + joined(done, in.nameOf) + "]", err
}

func (in *interpreter) callback(label, future string) func() {
	return func() {
		if future == "" {
			in.log(label, "run")
		} else {
			in.log(label, "run "+describeOutcome(in.future(future).SetResult(99)))
		}
	}
}

func (in *interpreter) future(name string) *async.Future[int] {
	return in.refs[name].(*async.Future[int])
}

func (in *interpreter) named(names any) (refs []async.Awaitable[int]) {
	for _, name := range names.([]any) {
		refs = append(refs, in.refs[name.(string)])
	}
	return refs
}

func (in *interpreter) nameOf(ref async.Awaitable[int]) string {
	for name, r := range in.refs {
		if r == ref {
			return name
		}
	}
	return "?"
}

func showResult(r future.Result[int]) string { return show(r.Value, r.Err) }

func describeOutcome(err error) string {
	if err != nil {
		return "invalid"
	}
	return "ok"
}

func joined[T any](items []T, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, ",")
}
