// Package subprocess runs child processes from tasks, on top of [exec.Cmd]. Waiting for a child, and reading or writing its
// pipes, suspend the task and leave the loop free. Set the command up as usual, but leave its Start, Wait and Pipe methods
// alone.
//
// [Communicate] runs a command to its end and returns its output. [Start] returns a [Process] to talk to while it runs.
//
// # How long a child lives
//
// A child lives no longer than the ctx that it was started under. When that ends, or the loop closes, the child is killed and
// reaped. To stop it gently, give the command both a Cancel and a WaitDelay. Cancel is then called once, on a goroutine, and
// the child is killed only if it still runs after WaitDelay. A closing loop waits too, so keep the delay below its shutdown
// limit. Killing reaches the child alone, and not the processes that it has started.
//
// # Cost
//
// On Linux the loop waits on the child's pidfd. Elsewhere each running child holds a thread. So does a child with Pdeathsig,
// since Linux sends that signal when the thread that started it ends. A loop starts at most half of GOMAXPROCS children at a
// time, and at least one. Further calls of Start wait in order.
//
// # Windows
//
// The only signal is [os.Kill]. An interrupted write to a child's Stdin also counts the piece under way, of up to 32 KiB,
// which goes on. Closing a pipe returns at once, but its handle can stay open until the child reads, writes or exits.
//
// # Simulation
//
// A simulated loop refuses with [errors.ErrUnsupported], since a real process can neither follow its clock nor replay.
package subprocess
