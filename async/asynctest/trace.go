package asynctest

import (
	"bufio"
	"errors"
	"io"
)

// Trace writes every step, fault and message of one run to w, a line each, once that run is over. It is the run whose steps
// a failure's report shows or, under Run or AIO_SEED, the only run. If Explore's seeds all pass, it writes nothing.
func Trace(w io.Writer) Option { return Option{&traceTo{w}} }

type traceTo struct{ w io.Writer }

func (t *traceTo) apply(p *program) error {
	if t.w == nil {
		return errors.New("asynctest.Trace: the writer is nil; pass one, such as os.Stderr or t.Output()")
	}
	p.trace = t.w
	return nil
}

func (rep *report) writeTrace() {
	r := rep.shown()
	if r.trace == nil {
		return
	}
	w := bufio.NewWriter(r.trace)
	writeSteps(w, r.steps.kept)
	if err := w.Flush(); err != nil {
		r.t.Logf("asynctest.Trace: the trace is incomplete: %v", err)
	}
}
