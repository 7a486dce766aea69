package scope

import "context"

// Ending says why a scope ended.
type Ending struct {
	err error
	std context.Context // a cancelled standard context that holds the cause for context.Cause
}

var (
	// Cancelled is a plain cancellation.
	Cancelled = NewEnding(context.Canceled, context.Canceled)
	// Expired is a deadline that has passed.
	Expired = NewEnding(context.DeadlineExceeded, context.DeadlineExceeded)
)

// NewEnding returns the ending under which Err returns err and context.Cause returns cause.
func NewEnding(err, cause error) *Ending {
	std, cancel := context.WithCancelCause(context.Background())
	cancel(cause)
	return &Ending{err, std}
}

// Batch is the scopes that ended together, outermost and oldest first, whose watchers have not been told.
type Batch struct{ first *mark }

// Run tells the watchers. It must run on the loop, once.
func (b Batch) Run() {
	for m := b.first; m != nil; {
		watchers := &m.scope.watchers
		for n := watchers.Front(); n != nil; n = watchers.Front() {
			watchers.Remove(n)
			n.Value.ScopeEnded()
		}
		m.next, m = nil, m.next
	}
}
