// Package random runs seeded random programs on aio, and checks after each that nothing was lost, doubled or left over.
//
// By default it runs a quick, fixed slice on the simulated loop and on the real one. Flags make it run more:
//
//	go test ./specs/random -timeout 0 -v -ginkgo.focus simulated -programs 1000000
//	go test ./specs/random -timeout 0 -v -ginkgo.focus real -race -duration 10m
//
// A failure prints the program, and the flags that run it again. The seed fixes the program. On the simulated loop it
// also fixes the interleaving, unless the program is marked as unruly: those use channels and free-running goroutines.
package random
