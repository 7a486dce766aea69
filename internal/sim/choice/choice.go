// Package choice makes the decisions of a simulation from its seed.
//
// Any package may add a kind of choice. It declares the kind with NewKind, or with NewOptInKind if a test must ask for it,
// and passes a Description as the subject of Source.Choose. Reports and shrinking then need no more.
//
// Invariants:
//   - Each answer is a hash of the seed and the question. There is no generator whose state one answer could shift for the
//     next, so taking one departure away moves no other.
//   - Zero is always the default, which is what the loop does without a seed.
package choice

// Rates are chances, in 256ths, that a choice departs from the default. A seed picks one for each kind: some bugs need
// one departure in an otherwise calm run, and others need them everywhere.
type Rates []uint64

var (
	// Often suits what a program meets all the time, such as another order.
	Often = Rates{0, 4, 16, 48, 96, 128, 192, 240}
	// Rarely suits a fault, of which too many would keep a program from getting anywhere.
	Rarely = Rates{0, 0, 1, 4, 16, 32, 64, 64}
	// Always suits a choice that the program has asked for.
	Always = Rates{256}
)

// Kind is something that production can vary.
type Kind struct {
	index  int // its place in kinds
	domain uint64
	rates  Rates
	optIn  bool
}

// kinds is every Kind. It does not change once the packages have been initialised.
var kinds []*Kind

// The kinds of choice that a report describes by their subject alone.
var (
	Yield    = NewKind("yield", Often)     // an awaiting call yields first
	Lateness = NewKind("lateness", Often)  // a timer fires late
	JobTime  = NewKind("job time", Often)  // a job completes while tasks are still ready
	JobOrder = NewKind("job order", Often) // a job completes before an older one
	IOTime   = NewKind("I/O time", Often)  // an I/O operation completes later
	Split    = NewKind("split", Often)     // a stream's bytes arrive in pieces
)

// NewKind returns a kind of choice that every seed makes. The name, which no other kind has, keeps its answers apart
// from those of the others. It is called only while packages are initialised.
func NewKind(name string, rates Rates) *Kind {
	k := &Kind{index: len(kinds), domain: Stream(0, name), rates: rates}
	kinds = append(kinds, k)
	return k
}

// NewOptInKind is NewKind for a choice that takes the default until Source.Enable has been called for it.
func NewOptInKind(name string, rates Rates) *Kind {
	k := NewKind(name, rates)
	k.optIn = true
	return k
}

// Point numbers a choice: the Nth of its Kind in a Stream, such as a task or a connection. Numbering by stream, not
// across the run, keeps the other choices in place when one is taken away, which is what lets a failure shrink.
type Point struct {
	Kind   *Kind
	Stream uint64
	N      uint64
}

// Stream returns the number of the stream that has a name within another stream.
func Stream(parent uint64, name string) uint64 {
	h := mix(parent)
	for i := range len(name) {
		h = mix(h ^ uint64(name[i]))
	}
	return h
}

// Substream returns the number of the nth stream within another.
func Substream(parent, n uint64) uint64 { return mix(mix(parent) ^ n) }

// Departure is a choice that left the default order.
type Departure struct {
	Point
	Value   int // never zero; microseconds for Lateness
	Subject any // what the caller of Choose passed, for a report to label
}

// Description is the subject of a departure that describes itself. It says what the answer did, in the past tense, as in
// "n1 lost the unsynced bytes of wal". A report adds the time. It is called, if at all, before Choose returns.
type Description func(value int) string
