//go:build !linux

package main

// serverSet is empty here: pinning, the load and two of the peers need Linux.
type serverSet struct{}

func (*serverSet) rows() []row {
	note("the server rows are skipped, because they need Linux")
	return nil
}

func (*serverSet) printIdleMemory() error { return nil }

func (*serverSet) close() {}
