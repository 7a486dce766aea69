package effect

// Module is the path of aio's module.
const Module = "github.com/aio/aio"

// aio lists the calls of aio that await or that run a function on the loop.
// ToThread, ToGoroutine and Submit have no Params, so their functions are left alone.
var aio = func() list {
	l := list{}

	await := Summary{Awaits: itself}
	l.add("async", "Sleep Yield Recv Send Gather Wait ToThread ToGoroutine", await)
	l.add("future.Future future.Awaitable task.Task", "Await", await)
	l.add("gather", "Gather Gather2 Gather3 Settled", await)
	l.add("wait", "Wait Within", await)
	l.add("threadpool", "ToThread ToGoroutine", await)
	l.add("async/lock.Mutex", "Lock", await)
	l.add("async/lock.Semaphore", "Acquire", await)
	l.add("async/lock.Event async/lock.Cond async/lock.Barrier", "Wait", await)
	l.add("async/queue.Queue", "Put Get Join", await)
	l.add("async/stream", "Dial Listen ListenPacket TLSClient TLSServer", await)
	l.add("async/stream.Conn async/stream.TLSConn async/stream.PacketConn", "Read Write ReadFrom WriteTo", await)
	l.add("async/stream.TLSConn", "Close CloseWrite", await)
	l.add("async/stream.Listener", "Accept", await)
	l.add("async/subprocess", "Start Communicate", await)
	l.add("async/subprocess.Process", "Wait", await)
	l.add("async/inspect", "Snapshot", await)

	// These only build an iterator. It is ranging over it that awaits.
	l.add("async/queue.Queue", "All", Summary{Returned: &Summary{Awaits: "queue.Queue.All"}})
	l.add("wait", "AsCompleted", Summary{Returned: &Summary{Awaits: "wait.AsCompleted"}})

	l.add("async", "Run", Summary{Params: runs(1, Task)})
	l.add("async task", "Go Spawn", Summary{Params: runs(1, Task)})
	l.add("task", "GoIn", Summary{Params: runs(1, Task)})
	l.add("task.Group async/simnet.Host", "Spawn", Summary{Params: runs(0, Task)})
	l.add("async/asynctest", "Run", Summary{Params: runs(1, Task)})
	l.add("async/asynctest", "Explore", Summary{Params: runs(2, Task)})

	l.add("async task", "WithGroup", Summary{Awaits: itself, Params: runs(1, Task)})
	l.add("gather", "All", Summary{Awaits: itself, Params: runs(1, Task)})
	l.add("gather", "Map", Summary{Awaits: itself, Params: runs(3, Task)})
	l.add("wait", "Race FirstSuccess", Summary{Awaits: itself, Params: runs(1, Task)})
	l.add("async/stream", "Serve", Summary{Awaits: itself, Params: runs(2, Task)})

	// A scope awaits only if its body does.
	l.add("async", "Scope Shield", Summary{Params: runs(1, Inline)})
	l.add("async", "Timeout", Summary{Params: runs(2, Inline)})
	l.add("timeout", "Timeout At Do", Summary{Params: runs(2, Inline)})

	l.add("future.Future future.Awaitable task.Task", "OnDone", Summary{Params: runs(0, Callback)})
	l.add("async", "WithErrorHandler", Summary{Params: runs(0, Callback)})
	l.add("async.Loop", "CallSoon", Summary{Params: runs(0, Callback)})
	l.add("async.Loop", "CallLater CallAt AddReader AddWriter", Summary{Params: runs(1, Callback)})
	return l
}()
