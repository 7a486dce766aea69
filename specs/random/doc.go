// Package random runs seeded random programs on aio, and checks after each that nothing was lost, doubled or left over.
//
// By default it runs a quick, fixed slice on the simulated loop and on the real one. Flags make it run more:
//
//	go test ./specs/random -timeout 1h -v -ginkgo.focus simulated -programs 1000000
//	for i in 0 1 2 3 4 5 6 7 8 9; do go test ./specs/random -race -v -ginkgo.focus real -duration 1m -first 1${i}000001; done
//
// The race detector keeps about 6 KB for every iter.Pull coroutine that has ever run, which here is a gigabyte or two
// a minute. So a long run under it is several short ones.
//
// A failure prints the program, and the flags that run it again. The seed fixes the program. On the simulated loop it
// also fixes the interleaving, unless the program is marked as unruly: those use channels and free-running goroutines.
package random
