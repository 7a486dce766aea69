//go:build (amd64 || arm64 || 386 || arm) && gc && !purego

package goid

// Get returns the calling goroutine's ID: the address of the runtime's record of it, which is never dereferenced.
func Get() ID
