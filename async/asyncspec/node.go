package asyncspec

import (
	"context"
	"reflect"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/aio/aio/internal/sim/framework"
)

// failer is where Ginkgo records the first failure of a node.
type failer interface {
	GetState() types.SpecState
	Drain() (types.SpecState, types.Failure)
	Fail(message string, location types.CodeLocation)
}

// failerOf finds the failer through the private fields of a node's SpecContext.
//
// Ginkgo's public Fail will not do. It takes its location from the stack, which has none of the user's lines once a run is
// over, and it keeps the message of a seed's first run, whereas the report is about the shrunk one. If a release of Ginkgo
// moves the fields, failerOf returns nil: specs then still fail, with the report in their log.
func failerOf(ctx context.Context) failer {
	v := reflect.ValueOf(ctx.Value("GINKGO_SPEC_CONTEXT"))
	for _, field := range []string{"suite", "failer"} {
		if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
			return nil
		}
		v = v.Elem().FieldByName(field)
	}
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil
	}
	f, _ := reflect.NewAt(v.Type().Elem(), v.UnsafePointer()).Interface().(failer)
	return f
}

// node implements framework.Node.
type node struct {
	ctx    context.Context
	failer failer // may be nil
}

func newNode(ctx context.Context) *node { return &node{ctx, failerOf(ctx)} }

// leaked reports whether Ginkgo has given up on n and gone on. The failer then belongs to another node.
func (n *node) leaked() bool { return framework.Current() != framework.Node(n) }

func (n *node) Context() context.Context { return n.ctx }

func (n *node) TakeFailure() (a *framework.Assertion, over bool) {
	if n.failer == nil || n.leaked() {
		return nil, false
	}
	if state := n.failer.GetState(); !state.Is(types.SpecStateFailed | types.SpecStatePanicked) {
		return nil, state != types.SpecStatePassed
	}
	state, f := n.failer.Drain()
	if state == types.SpecStatePanicked { // GinkgoRecover has caught it.
		f.Message = "panic: " + f.ForwardedPanic + "\n\n" + f.Location.FullStackTrace
	}
	at := f.Location
	return &framework.Assertion{Message: f.Message, File: at.FileName, Line: at.LineNumber, Stack: at.FullStackTrace}, false
}

func (n *node) Unskip() {
	if n.failer != nil && !n.leaked() && n.failer.GetState() == types.SpecStateSkipped {
		n.failer.Drain()
	}
}

func (n *node) Fail(a *framework.Assertion) {
	switch {
	case n.leaked():
	case n.failer != nil:
		n.failer.Fail(a.Message, types.CodeLocation{FileName: a.File, LineNumber: a.Line, FullStackTrace: a.Stack})
	default:
		defer func() { _ = recover() }()
		ginkgo.Fail(a.Message)
	}
}

func (n *node) Mark() framework.Mark {
	report := ginkgo.CurrentSpecReport()
	return framework.Mark{Events: len(report.SpecEvents), Output: len(report.CapturedGinkgoWriterOutput)}
}

func (n *node) KeepOnly(start, from, to framework.Mark) {
	if _, config := ginkgo.GinkgoConfiguration(); n.leaked() || config.Verbosity().GTE(types.VerbosityLevelVerbose) {
		return // Under -v all of it has been printed already.
	}
	report := ginkgo.CurrentSpecReport() // It shares its events with Ginkgo's own.
	for i := start.Events; i < len(report.SpecEvents); i++ {
		if event := &report.SpecEvents[i]; from.Events <= i && i < to.Events {
			event.TimelineLocation.Offset -= from.Output - start.Output
		} else {
			*event = types.SpecEvent{} // No reporter shows an event without a type.
		}
	}
	output := report.CapturedGinkgoWriterOutput
	if w, ok := ginkgo.GinkgoWriter.(interface{ Truncate() }); ok && len(output) > start.Output+to.Output-from.Output {
		w.Truncate()
		ginkgo.GinkgoWriter.Print(output[:start.Output] + output[from.Output:to.Output])
	}
}
