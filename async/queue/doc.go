// Package queue passes items between tasks, and between goroutines and a loop, with back-pressure.
//
// A [Queue] gives each item to one receiver. [Queue.Put] waits while it is full, and [Queue.Get] while it is empty, so a slow
// consumer slows its producers down. A call that is cancelled adds or takes nothing. The producer calls [Queue.Close] when it has no
// more, and consumers that range over [Queue.All] end once they have taken what is left. [Queue.GetCase] and [Queue.PutCase] let
// async.Select wait on several queues.
//
// A [Broadcast] gives each item to many receivers, and drops items instead of waiting.
//
// # From goroutines
//
// Any goroutine may call a queue's Put, Get, All and Close, and use its cases. Its other methods are for the queue's loop
// alone: elsewhere they fail with async.ErrOffLoop, as a panic where there is no error to return.
//
// A goroutine's call happens between two steps, so no task sees the queue change under it. If the loop is idle and the call need not
// wait, it makes no trip to the loop. A call that has to wait takes its turn among the tasks. Either obeys its ctx while the loop is
// held up.
//
// While the loop is not running, a call that need not wait happens at once. So a program can fill a queue before a run, and drain it
// afterwards. A Put or a Get that has to wait stays until the loop runs or closes, whatever other goroutines do to the queue.
//
// Calls still work while a closing loop's tasks clean up. After that Get drains what is left, and any other call fails with
// async.ErrClosed.
package queue
