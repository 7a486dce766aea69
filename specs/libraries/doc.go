// Package libraries holds the specs that run unmodified Go libraries under asynctest.Goroutines. It is a module of its own, so
// that aio does not require them.
package libraries
