package main

import (
	"context"
	"slices"

	"github.com/sourcegraph/conc/pool"

	"github.com/aio/aio/async"
	"github.com/aio/aio/specs/internal/speed"
)

const (
	yieldWork    = "`Yield` among 100 tasks"
	spawnWork    = "`Go` for 1,000 tasks, then `Gather`, per task"
	pingPongWork = "Ping-pong over two queues of 1"
	timeoutWork  = "Enter and leave a `Timeout`"
	toThreadWork = "A `ToThread` round trip"
)

var (
	yield    = inProcess("aio", speed.Yield())
	spawn    = inProcess("aio", speed.Spawn())
	pingPong = inProcess("aio", speed.PingPongListening)
	timeout  = inProcess("aio", speed.Timeout)
)

// goRows runs both sides with the runtime's defaults, as their users do. Goroutines that only hand work to each other
// can be faster on one processor, so those rows come again with GOMAXPROCS=1.
func goRows() []row {
	const (
		gosched  = "100 goroutines calling `runtime.Gosched`"
		errgroup = "`errgroup.WithContext`"
		channels = "channels with a `select` on `ctx.Done()`"
		selects  = "`select` over two channels and `ctx.Done()`"
		goAndCh  = "a goroutine and a channel"
		unwatch  = "aio with the watchdog off"
	)
	off := async.WithStallLimit(0)
	overChannels := inProcess(channels, speed.Channels)
	onGoroutine := inProcess(goAndCh, speed.GoAndChannel)
	onOne := func(name, work string, ours speed.Work, peer string, theirs speed.Work) row {
		return versus(name+"/1p", work+", `GOMAXPROCS=1`", 0, inProcess("aio", speed.OnOneProcessor(ours)), inProcess(peer, speed.OnOneProcessor(theirs)))
	}
	return append([]row{
		versus("yield/pull", yieldWork, 1.25, yield, inProcess("a bare `iter.Pull` round trip", speed.Pull)),
		versus("yield/gosched", yieldWork, 0.8, yield, inProcess(gosched, speed.Gosched)),
		versus("yield/watchdog", yieldWork, 0, yield, inProcess(unwatch, speed.Yield(off))),
		versus("spawn/errgroup", spawnWork, 0.75, spawn, inProcess(errgroup, speed.Errgroup)),
		versus("spawn/conc", spawnWork, 0.75, spawn, inProcess("conc's result pool", concPool)),
		versus("spawn/watchdog", spawnWork, 0, spawn, inProcess(unwatch, speed.Spawn(off))),
		versus("waves/goroutines", "A wave of 20,000 tasks that each sleep 1 ms", 1.25,
			inProcess("aio", speed.SleepWaves), inProcess("goroutines", speed.GoroutineWaves)),
		versus("pingpong/channels", pingPongWork, 0.6, pingPong, overChannels),
		versus("pingpong/cancel", "Ping-pong, each task under `context.WithCancel`", 0.6,
			inProcess("aio", speed.PingPongUnderCancel), overChannels),
		versus("pingpong/nosocket", "Ping-pong, with no socket open", 0.4, inProcess("aio", speed.PingPong), overChannels),
		versus("select/waiting", "A `Select` over two queues of 1 that a task feeds", 0.8,
			inProcess("aio", speed.Select), inProcess(selects, speed.ChannelSelect)),
		versus("select/ready", "A put, then a `Select` that need not wait", 0.8,
			inProcess("aio", speed.ReadySelect), inProcess(selects, speed.ReadyChannelSelect)),
		versus("timeout/context", timeoutWork, 0.3, timeout, inProcess("`context.WithTimeout` and cancel", speed.WithTimeout)),
		versus("tothread/goroutine", toThreadWork+", with no socket open", 2, inProcess("aio", speed.ToThread), onGoroutine),
		versus("connect/net", "Connect, one request, close; both ends", 1,
			inProcess("aio", speed.Connect), inProcess("goroutines on `net`", speed.NetConnect)),
		versus("udp/net", "UDP echo; both ends", 1,
			inProcess("aio", speed.DatagramEcho), inProcess("goroutines on `net`", speed.NetDatagramEcho)),
		versus("cpu/pool", "1 ms CPU jobs through `ToThread`, on all cores", 1.05,
			inProcess("aio", speed.CPUJobs), inProcess("a pool of goroutines", speed.WorkerPool)),
		versus("cpu/stream", "A stream of 1 ms CPU jobs, through `flow.Map` and `ToThread`", 1.05,
			inProcess("aio", speed.CPUStream), inProcess("a pool of goroutines", speed.WorkerPool)),
		versus("lock/sync", "Lock and unlock a free `Mutex`", 0,
			inProcess("aio", speed.FreeLock), inProcess("`sync.Mutex`", speed.SyncMutex)),
		onOne("yield", yieldWork, speed.Yield(), gosched, speed.Gosched),
		onOne("spawn", spawnWork, speed.Spawn(), errgroup, speed.Errgroup),
		onOne("pingpong", pingPongWork, speed.PingPongListening, channels, speed.Channels),
		onOne("tothread", toThreadWork, speed.ToThread, goAndCh, speed.GoAndChannel),
		onOne("tothread/busy", toThreadWork+" beside a task that yields", speed.ToThreadBesideBusyTask,
			goAndCh+", beside a goroutine that yields", speed.GoAndChannelBesideBusyGoroutine),
	}, pairRows()...)
}

// pairRows are the crossings, the fan-outs, the streams and the work on several loops.
func pairRows() []row {
	return slices.Concat(rowsOf("crossing", speed.Crossings), rowsOf("fanout", speed.FanOuts), rowsOf("stream", speed.Streams), rowsOf("loops", speed.SeveralLoops))
}

func rowsOf(group string, pairs []speed.Pair) (rows []row) {
	for _, p := range pairs {
		rows = append(rows, versus(group+"/"+p.Name, p.Work, p.Target, inProcess("aio", p.Aio), inProcess(p.Peer, p.Go)))
	}
	return rows
}

func concPool(t speed.Timer, n int) {
	speed.InBatches(t, n, func(size int) ([]int, error) {
		p := pool.NewWithResults[int]().WithContext(context.Background())
		for i := range size {
			p.Go(func(context.Context) (int, error) { return i, nil })
		}
		return p.Wait()
	})
}
