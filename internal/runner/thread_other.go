//go:build !linux && !windows

package runner

// threadID returns zero, since only cgo could ask these systems.
func threadID() int { return 0 }
