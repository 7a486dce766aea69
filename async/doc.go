// Package async is the front door of aio: typed async/await for Go, modelled on Python's asyncio.
//
// Run starts an event loop and runs a function on it as a task. Go starts more tasks, and returns handles to await:
//
//	err := async.Run(context.Background(), func(ctx context.Context) error {
//		a, b := async.Go(ctx, fetchA), async.Go(ctx, fetchB)
//		values, err := async.Gather(ctx, a, b)
//		fmt.Println(values)
//		return err
//	})
//
// One task runs at a time and gives way only in an awaiting call, so tasks share plain maps and structs. For the same
// reason a task must never block: it hands computing to ToThread, and calls that wait to ToGoroutine. What a task does
// from one await to the next is a step, and a turn of the loop runs the steps and callbacks that are ready.
//
// Cancellation is context.Context. Every awaiting call obeys the ctx that it is given, and has either happened and
// returns its result, or has not and returns ctx's error. Calls that take handles only watch them; calls that take
// functions own them, and return only when those have.
//
// The everyday names of packages future, task, gather, wait, timeout and threadpool are repeated here. Those packages
// stand beside this one in the module, and document the methods: go doc task.Task, future.Future, task.Group.
package async
