package harness

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/aio/aio/async/asynctest"
)

// Recorder is an asynctest.TB that behaves as a *testing.T does, and keeps what it is told.
type Recorder struct {
	HasFailed bool
	Logs      []string
	Fatal     string // the message of Fatalf, which is the report of a failed run
}

// Helper does nothing.
func (r *Recorder) Helper() {}

// Failed reports whether Error or Fatalf has been called.
func (r *Recorder) Failed() bool { return r.HasFailed }

// Error fails the test, and lets it go on.
func (r *Recorder) Error() { r.HasFailed = true }

// Logf adds to Logs.
func (r *Recorder) Logf(format string, args ...any) {
	r.Logs = append(r.Logs, fmt.Sprintf(format, args...))
}

// Fatalf fails the test, and ends its goroutine.
func (r *Recorder) Fatalf(format string, args ...any) {
	r.HasFailed = true
	r.Fatal = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// LogText returns Logs as one text.
func (r *Recorder) LogText() string { return strings.Join(r.Logs, "\n") }

// Record runs a test on a goroutine of its own, and returns when that has ended.
func Record(test func(t *Recorder)) *Recorder {
	r, done := new(Recorder), make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	return r
}

// RecordRun records a call of asynctest.Run.
func RecordRun(fn Proc, opts ...asynctest.Option) *Recorder {
	return Record(func(t *Recorder) { asynctest.Run(t, fn, opts...) })
}

// RecordExplore records a call of asynctest.Explore.
func RecordExplore(runs int, fn Proc, opts ...asynctest.Option) *Recorder {
	return Record(func(t *Recorder) { asynctest.Explore(t, runs, fn, opts...) })
}
