// Package async is the front door of aio: typed async/await for Go, modelled on Python's asyncio.
//
// [Run] starts an event loop and runs a function on it as a task. [Go] starts more tasks, and returns handles to await:
//
//	err := async.Run(context.Background(), func(ctx context.Context) error {
//		a, b := async.Go(ctx, fetchA), async.Go(ctx, fetchB)
//		values, err := async.Gather(ctx, a, b)
//		fmt.Println(values)
//		return err
//	})
//
// The ctx names the loop, so a task passes on the one that it was given.
//
// # One task at a time
//
// A task runs until it makes an awaiting call, such as [Sleep], [Gather], or a call on a lock, a queue or a socket. Any awaiting
// call may switch tasks, even one that need not wait, and no other call does. So tasks share plain maps and structs: what a
// task reads before an await may have changed after it, and between two awaits nothing changes.
//
// What a task does from one await to the next is a step, and a turn of the loop runs the steps and callbacks that are ready.
// After 128 awaits in a row that did not have to wait, the next one lets the other tasks run first.
//
// # Never block
//
// While a task computes or blocks, no other task of its loop runs. A task hands computing to [ToThread], and a call that waits
// to [ToGoroutine]. It uses [Sleep] in place of time.Sleep, [Recv] and [Send] for channels, and [Select] in place of the select
// statement. With [Now] and [Rand] in place of time.Now and math/rand, the same code replays in a simulation.
//
// # Cancellation
//
// Cancellation is context.Context. An awaiting call obeys the ctx that it is given. It has either happened and returns its
// result, or has not and returns ctx's error. [Timeout] sets a deadline, and [Shield] lets clean-up await after ctx has ended.
//
// A call that takes handles, such as [Gather] or [Wait], only watches them, and they run on whatever happens. A call that takes
// functions, such as [WithGroup] or [Timeout], owns them: it cancels them, and returns only when they have.
//
// # Errors
//
// No failure is silent. An error that nobody reads goes to the loop's error handler, and so does every panic, as a
// [PanicError]. The default handler logs through log/slog, with the [ErrorContext] of the error, and [WithErrorHandler]
// replaces it.
//
// Misuse gives an error that names the call and the cure, and matches a sentinel such as [ErrNoLoop] with errors.Is. A call that
// has no error result panics with it.
//
// # Goroutines
//
// Any goroutine may start a task or await one, and an await then blocks that goroutine alone. A program that is made of
// goroutines runs a loop in the background with [Start] and gives it work with [Call], or runs one for a single job with
// [RunValue].
//
// # Other packages
//
// This package repeats the everyday names of packages [future], [task], [gather], [wait], [timeout] and [threadpool], which have
// further calls. The methods of [Task], [Future] and [Group] are documented there: go doc task.Task, future.Future, task.Group.
package async
