// Package goid tells goroutines apart, and keeps values for them.
package goid

import (
	"bytes"
	"runtime"
)

// ID identifies a goroutine while it lives, and is never zero. A later goroutine may get the ID of one that has
// exited, so whoever stores an ID clears it before its goroutine ends.
type ID uintptr

// Header is what the first line of a goroutine's stack trace says about it.
type Header struct {
	Number uint64 // never reused
	Locked bool   // locked to its thread
}

// ReadHeader describes the calling goroutine. It takes microseconds.
func ReadHeader() Header {
	var buf [160]byte
	return ParseHeader(buf[:runtime.Stack(buf[:], false)])
}

// ParseHeader describes the goroutine of a stack trace.
func ParseHeader(stack []byte) Header {
	line, _, _ := bytes.Cut(stack, []byte("\n"))
	h := Header{Locked: bytes.Contains(line, []byte("locked to thread"))}
	for _, c := range bytes.TrimPrefix(line, []byte("goroutine ")) {
		if c < '0' || c > '9' {
			break
		}
		h.Number = h.Number*10 + uint64(c-'0')
	}
	return h
}
