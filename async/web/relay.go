package web

import (
	"errors"
	"runtime"

	"github.com/aio/aio/internal/offload/blocking"
)

var errRelay = errors.New("web.ResponseWriter.Hijack: httputil.ReverseProxy would block the loop while it relays an upgraded " +
	"connection; call its ServeHTTP under async.ToGoroutine")

// refuseRelay returns an error if httputil.ReverseProxy is hijacking the connection in a task. The proxy would then wait on a
// channel until the client left, and any client can ask for an upgrade. Nothing but the stack tells it from a WebSocket library.
func refuseRelay() error {
	if !blocking.InTask() {
		return nil
	}
	var callers [64]uintptr // This leaves room for the writers of middleware.
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function == "net/http/httputil.(*ReverseProxy).handleUpgradeResponse" {
			return errRelay
		}
	}
	return nil
}
