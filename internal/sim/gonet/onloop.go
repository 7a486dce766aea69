package gonet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
)

var errOnLoop = errors.New("a gonet call would block the loop; make it under async.ToGoroutine, or use package stream")

// checkOffLoop fails the run if a task or a callback makes a call that can block in production, whether or not it has to wait
// this time. The error also goes to the error handler, because programs retry or ignore the errors of a socket.
func checkOffLoop(call string) error {
	l := sched.CallersLoop()
	if l == nil {
		return nil
	}
	l.Report(fmt.Errorf("%s%s: %w", call, callsite.Here().At(), errOnLoop))
	return errOnLoop
}

// checkWrite is checkOffLoop for a write to a stream. It allows the last words of a protocol, such as the alert that a
// tls.Conn sends from its Close, since a task may close a client or a server.
func checkWrite() error {
	if sched.CallersLoop() == nil {
		return nil
	}
	for name := range callsite.Functions(callsite.Callers()) {
		if strings.HasPrefix(name[strings.LastIndexByte(name, '.')+1:], "Close") {
			return nil
		}
	}
	return checkOffLoop("a write")
}
