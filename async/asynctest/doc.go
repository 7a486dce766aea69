// Package asynctest runs a test on a simulated loop, and searches seeds for an interleaving that breaks it.
//
// [Run] calls a function once, as the main task of a loop whose clock, network and disk are simulated. [Explore] does so for
// many seeds, each of which gives another run that production could have. Both work under go test and under Ginkgo, for which
// package asyncspec has more.
//
//	func TestWithdraw(t *testing.T) {
//		asynctest.Explore(t, 200, func(ctx context.Context) error {
//			account := NewAccount(ctx, 100) // Build all state here, since each run starts afresh.
//			...
//		})
//	}
//
// # Time
//
// The clock starts at 2000-01-01 UTC. Steps take no time, and when nothing can run the clock jumps to the next timer, so an
// hour's sleep costs nothing. [Settle] and [Advance] let a test act at an exact moment. [MaxDelay] lets a seed make time pass
// while tasks are ready, as it does in production.
//
// # What a seed varies
//
// Without a seed, tasks run in the default order: that of the default loop. A departure is one choice by which a seed leaves
// that order. A seed varies only what production can, so a correct program passes every one. These kinds need no option:
//
//   - An awaiting call yields first: "worker yielded at pool.go:31".
//   - A timer fires up to 1 ms late, but never early or out of order.
//   - A Select takes another of its ready cases.
//   - An offloaded job completes while tasks are ready, or before an older one, as far as the workers of its pool allow.
//   - I/O completes late, or a stream's bytes arrive in pieces.
//   - A file call takes effect as it starts, and not as it ends.
//   - A crash loses some of what was not synced.
//   - async.Fault is true.
//
// [MaxDelay], [NetworkFaults] and [DiskFaults] add more. For each kind a seed picks a rate between never and almost always,
// because some bugs need one departure in a calm run, and others need them everywhere.
//
// The seed also fixes async.Rand, a link's delay and loss, and how long a file call takes. Those are not departures, so
// shrinking leaves them as they are.
//
// # What fails a run
//
//   - The function returns an error.
//   - A task, a callback or a job panics.
//   - An error reaches the loop's error handler, as one that nobody read does, or that of a stream.Serve handler.
//   - The tasks deadlock, or the run outlasts [MaxSteps]. The report says what each task waits for, and where.
//   - An assertion fails the test.
//   - The program does something that the simulation cannot follow. The report names the line and the cure.
//
// # Shrinking
//
// Explore runs a failing seed again and again, taking departures away until no single one can go. After ten seconds it reports
// what is left, the rarest kinds first, and says so. If the seed passes or fails differently when it is run again, the report
// says that something does not replay.
//
// Shrinking keeps to one bug. The failure must keep its words, and a panic its line. Times and addresses may change. Any other
// number must stay as it is, as in "check 2 failed", unless the runs show it with three values, as they would an amount. If the
// failure then reads differently, the report has both. A failed assertion must keep its line.
//
// # Assertions
//
// How much can be done about a failed assertion depends on the test framework:
//
//   - Ginkgo, in a suite that began with asyncspec.RunSpecs: the failure is shrunk, and the spec fails once, at the
//     assertion's line, with the message of the shrunk run and the report.
//   - Ginkgo otherwise: the failure is shrunk, and the report goes to the spec's log. Ginkgo shows the message of the seed's
//     first run. A task must not use GinkgoRecover, which makes it look successful.
//   - t.Fatal, and testify's require: the failure is shrunk. Package testing logs the message of each run that fails, so
//     shrinking stops after 20 of those.
//   - t.Error, and testify's assert: the failure is not shrunk, since t.Failed stays true and cannot tell whether a further run
//     fails. The log has the seed and the steps, and replaying the seed adds their lines.
//
// # Reading a report
//
// The steps are those of the shrunk run: a few around each departure, and the last 20. A "*" marks a delay or a fault. Without
// async.Named, a task appears under its function's name. A line is the program's own, not a dependency's, and has its folder if
// it is outside the package under test. Three or more departures that hold up one task are listed as one.
//
// Setting AIO_SEED runs that seed alone. Under Explore, the first call of the function then has all of the seed's departures,
// and the further ones shrink it. [Trace] writes every step of the run that the report shows.
//
// # What replays
//
// A seed gives the same run in any process, at any GOMAXPROCS and under the race detector, for the same program on the same
// version of aio. These lie outside it, although [Goroutines] brings some of them inside:
//
//   - Goroutines and channels, also through async.Recv and async.Send.
//   - The order of a map.
//   - Package time, context.WithTimeout, math/rand and crypto/rand.
//   - What a job does outside the process, and jobs that share state or call into the loop.
//   - A second of real time in which no job ends, after which the clock moves on without the jobs that run.
//   - State that one call of the function leaves for the next.
//
// [CheckReplay] finds a dependence on any of them that changes the steps of a task. It does not compare values.
//
// Virtual time cannot make a context.WithTimeout expire, so without Goroutines a run fails once it has used one up under a
// waiting task. SetDeadline, timeout.At and CallAt refuse a time from the real clock. A standard context that a task cancels
// takes effect before the clock moves. For that, each turn looks at every one that is in use, so thousands at once make a
// simulation slow; async.Timeout and groups cost no such time.
package asynctest
