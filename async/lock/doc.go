// Package lock coordinates the tasks of one loop.
//
// # When a task needs a lock
//
// One task runs at a time, and it gives way only where it awaits. So tasks need no lock to share data: code that does not
// await is never interrupted. They need one to keep other tasks out of a stretch of code that does await, as between reading
// a balance and storing a new one in a database.
//
// That lock must be one of these. A [sync.Mutex] that is held across an await freezes the loop, because the next task to
// ask for it blocks the goroutine on which its holder would have to run.
//
// # Choosing one
//
//   - A [Mutex] lets one task through at a time, and an [RWMutex] one writer or any number of readers.
//   - A [Semaphore] lets a fixed number through, for example to limit the requests to another service.
//   - An [Event] is a flag that tasks wait for, such as "the configuration has been loaded".
//   - A [Cond] lets tasks wait for a change in what a Mutex guards.
//   - A [Barrier] holds tasks until a fixed number of them have arrived.
//
// To hand values from task to task, use package [github.com/aio/aio/async/queue].
//
// # Order and cancellation
//
// Everything here is first come, first served. A call that waits takes a ctx. Either it gets what it waited for and returns
// nil, or it returns ctx's error and holds nothing, so release only after nil. [Cond.Wait] is the exception: it always
// returns holding the lock.
//
// # Loops and goroutines
//
// A constructor's ctx only names the loop, and its end does nothing to the lock. The methods are for that loop alone. On
// another goroutine or loop they fail with [async.ErrOffLoop], as a panic where there is no error to return.
package lock
