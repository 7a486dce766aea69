// Package choice makes the decisions of a simulation from its seed.
//
// Invariants:
//   - Each answer is a hash of the seed and the question. There is no generator whose state one answer could shift for the
//     next, so taking one departure away moves no other.
//   - Zero is always the default, which is what the loop does without a seed.
package choice

// Kind is something that production can vary.
type Kind uint8

// The kinds of choice. Each has its own intensity, which differs from seed to seed.
const (
	Yield    Kind = iota // an awaiting call yields first
	Lateness             // a timer fires late
	JobTime              // a job completes while tasks are still ready
	JobOrder             // a job completes before an older one
	IOTime               // an I/O operation completes later
	Split                // a stream's bytes arrive in pieces
	Kinds                // the number of kinds
)

// Point numbers a choice: the Nth of its Kind in a Stream, such as a task or a connection. Numbering by stream, not
// across the run, keeps the other choices in place when one is taken away, which is what lets a failure shrink.
type Point struct {
	Kind   Kind
	Stream uint64
	N      uint64
}

// Departure is a choice that left the default order.
type Departure struct {
	Point
	Value   int // never zero; microseconds for Lateness
	Subject any // what the caller of Choose passed, for a report to label
}
