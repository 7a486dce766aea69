//go:build !(amd64 || arm64 || 386 || arm) || !gc || purego

package goid

// Get returns the calling goroutine's ID: its number in a stack trace.
func Get() ID { return ID(ReadHeader().Number) }
