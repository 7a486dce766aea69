package analyzer

import (
	"golang.org/x/tools/go/analysis"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
	"github.com/aio/aio/cmd/aiovet/internal/flow"
	"github.com/aio/aio/cmd/aiovet/internal/ignore"
)

// Analyzer reports code that would block an aio event loop.
var Analyzer = &analysis.Analyzer{
	Name: "aiovet",
	Doc: `report code that would block an aio event loop

In tasks, callbacks and the functions that they call, aiovet reports blocking
calls, also those of other modules, and channel operations, and awaits made
while a sync mutex is held, inside sync.Once, under iter.Pull or under
runtime.LockOSThread. It also reports an iterator that yields inside a group or
a timeout.

The comment "` + ignore.Directive + ` reason" silences one line.`,
	Requires: []*analysis.Analyzer{flow.Analyzer},
	Run:      run,
}

func run(pass *analysis.Pass) (any, error) {
	result := pass.ResultOf[flow.Analyzer].(*flow.Result)
	for _, pos := range result.Ignores.Unexplained {
		pass.Reportf(pos, "%s needs a reason; say after it why the line is safe", ignore.Directive)
	}
	for _, f := range result.Findings {
		d := analysis.Diagnostic{Pos: f.Pos(), Message: message(f)}
		if isSleep(f) && !f.InCallback && !f.Holding {
			d.SuggestedFixes = sleepFix(pass, f.Node)
		}
		pass.Report(d)
	}
	return nil, nil
}

func isSleep(f flow.Finding) bool { return f.What == "time.Sleep" && f.Cure != "" }

func message(f flow.Finding) string {
	subject := f.Subject()
	switch {
	case f.Misuse != "":
		return subject + " " + f.Misuse
	case f.Under == effect.Pull:
		return "await of " + subject + " blocks the loop; range over the iterator, or let a task put its items in a queue.Queue"
	case f.Under == effect.Thread:
		return "await of " + subject + " crashes the program; do the thread's work in async.ToGoroutine"
	case f.Under == effect.Once:
		return "await of " + subject + " can freeze the loop; start one task and let every caller await it"
	case f.Under != "":
		return "await of " + subject + " can freeze the loop; unlock first, or use lock.Mutex"
	case f.Cause != "":
		return subject + " blocks the loop (" + f.Cause + "); fix it there, or call it through async.ToGoroutine"
	case f.InCallback && isSleep(f):
		return subject + " blocks the loop; a callback cannot await, so use Loop.CallLater"
	case f.InCallback:
		return subject + " blocks the loop; a callback cannot await, so start a task and there " + f.Cure
	}
	return subject + " blocks the loop; " + f.Cure
}
