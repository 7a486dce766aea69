// Package file is package os's calls on files, for tasks. Each suspends the task instead of stopping the loop, and takes
// os's flags and returns os's errors.
//
// A call either happens and says so, or does not. Under a ctx that has ended it does nothing and returns that ctx's error.
// Once it has begun it finishes, whatever becomes of the ctx, and returns its own result. A File's methods obey the calling
// task's innermost scope in the same way.
//
// Any goroutine may call anything, with a ctx that names a loop. Off the loop, a call blocks that goroutine alone.
//
// On a simulated loop no real file is touched. Each host has a disk in memory, which starts empty and holds 256 MiB, and
// simnet.Host.Crash may lose whatever was not synced.
package file
