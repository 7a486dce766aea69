// Package inspect shows what a loop is doing: its tasks as a tree, its counters, and both over HTTP.
//
// Any goroutine may call it, on a loop that is running, stalled, stopped or closed.
//
// # Snapshots
//
// [Snapshot] returns a [Tree] of the live tasks, and of those of the loops that the loop has started. A task stands under
// the one that started it, or that owns its group; if that one has finished, it stands at the top. Print the tree to get
// one line for the tasks that look alike.
//
// Give tasks names with [async.Named]. With [async.WithDebug] the tree also has each task's age, and the lines at which it
// started and waits. That costs a stack walk at every start and suspension.
//
// # Stalled loops
//
// A loop answers between two steps, where a step is a task's run from one await to the next. If one step keeps it from
// answering for 100 ms, the tree is partial: it holds only that task or callback, with its stack.
//
// Collecting any stack stops the world, for a time that grows with the number of goroutines, and each suspended task is
// one. So past 50,000 goroutines a note stands in for the stack in a partial tree, as it does in a stall report.
//
// # Counters
//
// [Counters] returns a few numbers that are cheap enough for every scrape of a monitoring system.
//
// # The task page
//
// [Handler] serves a page that follows the loop. Serve it from a goroutine, not from a task, so that it still answers
// while the loop is stalled.
package inspect
