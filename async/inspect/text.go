package inspect

import (
	"fmt"
	"strings"
	"time"

	"github.com/aio/aio/internal/errs"
)

// maxIndent is the deepest level that is shown by indenting, which would make a chain's text grow as its square.
const maxIndent = 16

// String returns the counters and then the tree, with one line for the tasks that look alike and whose parents do. Each of
// t.Loops follows under a heading. A name that holds anything but plain text is quoted.
func (t *Tree) String() string {
	var b strings.Builder
	t.write(&b, "")
	return b.String()
}

func (t *Tree) write(b *strings.Builder, heading string) {
	c := t.Counts
	fmt.Fprintf(b, "tasks %d, ready %d, timers %d, descriptors %d, pool queue %d, turns %d, stalls %d\n",
		c.Tasks, c.Ready, c.Timers, c.Descriptors, c.PoolQueue, c.Turns, c.Stalls)
	if notice := t.notice(); notice != "" {
		fmt.Fprintln(b, notice)
	}
	for _, r := range t.rows() {
		r.write(b)
	}
	for _, started := range t.Loops {
		heading := started.headingUnder(heading)
		fmt.Fprintf(b, "\n== %s ==\n", heading)
		started.write(b, heading)
	}
}

// headingUnder names a started loop, given the heading of its parent, which is empty for the loop that was asked about.
func (t *Tree) headingUnder(parent string) string {
	if parent == "" {
		return t.Name
	}
	return parent + " / " + t.Name
}

func (t *Tree) notice() string {
	switch {
	case t.Partial && t.held > 0:
		return fmt.Sprintf("Partial: the loop does not answer. This has held it for at least %v.", t.held.Truncate(10*time.Millisecond))
	case t.Partial:
		return "Partial: the loop did not answer in 100 ms."
	case t.Closed:
		return "The loop is closed."
	}
	return ""
}

func (r *row) write(b *strings.Builder) {
	indent := strings.Repeat("  ", min(r.Depth, maxIndent))
	b.WriteString(indent)
	if r.Depth > maxIndent {
		fmt.Fprintf(b, "[depth %d] ", r.Depth)
	}
	b.WriteString(errs.Printable(r.Name))
	if r.Count > 1 {
		fmt.Fprintf(b, " ×%d", r.Count)
	} else if r.ID != 0 {
		fmt.Fprintf(b, " #%d", r.ID)
	}
	b.WriteString(": " + r.State)
	if r.Job {
		b.WriteString(" job")
	}
	part := func(label, value string) {
		if value != "" {
			b.WriteString(label + value)
		}
	}
	part(" in ", r.WaitsIn)
	part(" for ", errs.Printable(r.Awaits))
	part(" at ", r.WaitingAt)
	if r.Cancelled {
		b.WriteString(", cancelled")
	}
	part(", started at ", r.StartedAt)
	part(", age ", r.Age)
	b.WriteByte('\n')
	for line := range strings.Lines(r.Stack) {
		b.WriteString(indent + "  | " + strings.TrimSuffix(line, "\n") + "\n")
	}
}
