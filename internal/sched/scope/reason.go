package scope

import "context"

// Reason says why a scope ended.
type Reason struct {
	err error
	std context.Context // a cancelled standard context that holds the cause for context.Cause
}

var (
	// Cancelled is a plain cancellation.
	Cancelled = NewReason(context.Canceled, context.Canceled)
	// Expired is a deadline that has passed.
	Expired = NewReason(context.DeadlineExceeded, context.DeadlineExceeded)
)

// NewReason returns the reason under which Err returns err and context.Cause returns cause.
func NewReason(err, cause error) *Reason {
	std, cancel := context.WithCancelCause(context.Background())
	cancel(cause)
	return &Reason{err, std}
}

// ReasonOf returns why ctx has ended.
func ReasonOf(ctx context.Context) *Reason { return NewReason(ctx.Err(), context.Cause(ctx)) }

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
