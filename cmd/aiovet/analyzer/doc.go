// Package analyzer is the analysis behind the command aiovet, for golangci-lint's plugins and other drivers.
//
// It reports blocking calls and channel operations in code that runs on an event loop, and awaits that are made while
// something is held that must not be. Where it cannot tell, it stays quiet.
//
// # What counts as on the loop
//
//   - Tasks: every function that takes a ctx and is given to aio, as to async.Run, async.Go, gather.Map or stream.Serve.
//   - A handler given to package web, with its routes, groups and middleware, unless web.Unwrapped is set. Routes behind
//     a middleware of yours that offloads them are off the loop. A library's middleware that is given to a router is
//     taken to call the routes on the same goroutine.
//   - The functions of a tls.Config given to package stream.
//   - Callbacks, such as those given to OnDone, CallLater, AddReader and WithErrorHandler.
//   - Whatever these call or defer. The body of a Timeout, Scope or Shield, and the functions of a Select, are on the
//     loop when their caller is.
//
// Code under a go statement, or in a job such as ToThread's, is off the loop.
//
// I/O on a net.Conn, on a file.File or on the request of a web handler counts as an await, also through io, fmt, bufio
// and the encoders. So do a request through a client from package web, and reading its response.
//
// # What is followed
//
// Functions are followed through method values, generics, variables and unexported fields that are assigned in one
// place, helpers that take a function, and functions that return one.
//
// A function of the same package is reported at the line that blocks. One of another package of your module, of your
// workspace, or of a module that is replaced by a directory is reported at its call.
//
// A call through one of your own interfaces goes to the value's type, if the package shows that there is only one.
// Otherwise it blocks if any type that the program converts to the interface does. When the calling package cannot know
// of that type, the finding is where another package hands the value over. If one implementation wraps the interface
// and awaits, the blocking ones are taken to be meant for that wrapper.
//
// # Libraries
//
// Loggers and tracers use channels on paths that never wait, so a function of a downloaded or vendored module is
// reported only if
//
//   - it takes a ctx, and the calls that pass one on lead to a wait;
//   - it waits on every path but those that fail; or
//   - it can reach a wait, and its name is Serve or begins with Wait, Recv or Receive.
//
// A method of a library's interface, or of one in a generated file such as a gRPC client's, waits if it does in every
// implementation in that package. Close and Stop without a ctx are let through, and so is an HTTP library that may have
// been given a client from package web.
//
// A few calls fit no rule and are known by name: x/sync's singleflight.Group.Do, the reads and writes of
// gorilla/websocket, and the closes and wsjson.Write of coder/websocket. A go-redis Cmdable is taken to be a client, unless the package
// shows that it may be a pipeline.
//
// # What is not seen
//
//   - Data races, package os's file I/O, net.Listen, net.ResolveTCPAddr and its kin, and long computations.
//   - A call through a library's interface of which some implementation does not wait, as in go-redis's Script.Run.
//   - A library's call that has no ctx and waits only at times, such as a gRPC stream's Send or pgx's Rows.Next.
//   - An io.Reader, io.Writer or http.Client that comes from another package, or is of different kinds at different calls.
//   - Functions kept in maps, channels or exported fields, in a variable or a field that is assigned in several places,
//     or in a field that gets them from a parameter.
//   - A handler that is wrapped by hand in a library's middleware, or that waits by itself.
//   - A lock that is held on only some paths, that a helper returns holding, or that an iterator holds around a loop body.
//   - An await under a lock, if it is behind an interface whose value may be of several types, or behind file.FS.
//
// A send is taken to have room if the channel is a local variable made with a capacity, and no loop repeats the send.
// No conditions are evaluated, so any other send that cannot block needs a comment.
//
// # Silencing a line
//
// The comment "//aiovet:ignore" and a reason silences its own line, or the next line if the comment stands alone.
// Callers in other packages are then silent too. Without a reason it silences nothing, and is itself reported.
//
// # Fixes
//
// A call of time.Sleep comes with a fix that makes it async.Sleep and returns its error. It does so only in a function that
// has a context.Context parameter and an error result, and not where a callback or a held lock can reach the line.
package analyzer
