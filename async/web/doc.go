// Package web is HTTP for tasks. It runs any [http.Handler] as a task, and makes an [http.Client] suspend the task that calls it.
//
// A handler may therefore use the loop's state without locks. Like any task, it must not block:
//
//	visits := 0
//	return web.ListenAndServe(ctx, ":8080", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
//		visits++
//		fmt.Fprintln(w, visits)
//	}))
//
// # Servers
//
// [ServeOn] speaks HTTP/1 on the loop itself, which takes the least CPU and memory. [ListenAndServe] opens a listener for it.
// [Serve] leaves the protocol to an [http.Server] and its goroutines, for TLS and HTTP/2. These take the same options, and shut
// down in the same way when their ctx ends. [Handler] makes one route a task, under a server that you run yourself.
//
// # Requests
//
// Each request is a task, which snapshots and stall reports name by its method and path. The request's ctx has the values of the
// server's. It ends when the client leaves, when the server gives up on the request, or when the handler returns, and that
// cancels the tasks which were started on it. As under net/http, a client of HTTP/1 may not be seen to leave until its body has
// been read.
//
// A turn of the loop begins requests for at most 10 ms. The others queue in the order of their arrival, so that timers and other
// tasks keep running under overload. [MaxWait] bounds that wait.
//
// # Reading and writing
//
// The request's body, the ResponseWriter and a hijacked connection suspend the task where they would block a goroutine. They obey
// the task's innermost scope, such as an async.Timeout. A read that is interrupted loses nothing, and can be tried again.
//
// There is one exception. A client that closes its side ends the request's ctx, but may still be waiting for the answer. So the
// handler can read what has arrived, and write until a write really fails, also inside a Timeout on the request's ctx. That
// Timeout's own deadline, [StallTimeout], the end of the [Grace] and the loop's Close still stop it.
//
// The body, the writer and a hijacked connection also work on a goroutine, such as under async.ToGoroutine. If the handler or that
// job is cancelled, a read that waits fails at once, and a write after a second. So do all later ones in that direction.
//
// httputil.ReverseProxy works in a task, but would block the loop to relay an upgraded connection. Its Hijack therefore fails there,
// and the client gets a 502. Under async.ToGoroutine it relays upgrades too.
//
// # Aborted responses
//
// A response that was cut short never looks whole to its client. The server closes the connection or resets the stream, without
// ending the response, in these cases:
//
//   - The handler panics. The panic also goes to the loop's error handler, unless it is [http.ErrAbortHandler].
//   - A write fails or is interrupted. Later writes then fail too.
//   - The handler returns while a write is under way.
//   - The end of the grace, the loop's Close or a crash has cancelled the handler, and the status is below 400.
//
// # Clients
//
// [NewClient] returns a client for tasks, and [Transport] makes one of a transport of your own.
//
// # Simulations
//
// ServeOn and ListenAndServe run on the simulated network as any task does. Serve and the client use net/http's goroutines, so they
// need asynctest.Goroutines, and their sockets must come from package gonet. Requests that arrive together on one HTTP/2 connection,
// and differ only in their bodies, may start in either order when a seed runs again.
package web
