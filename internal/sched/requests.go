package sched

// The bits of Owner.requests.
const (
	stopRequest uint32 = 1 << iota
	closeRequest
)

// RequestStop asks the driver to stop after its turn. Without a driver, the request waits for the next one.
func (o *Owner) RequestStop() { o.requests.Or(stopRequest) }

// RequestClose asks the driver to close the loop after its turn. If the loop has no driver, it reports false and does
// nothing.
func (o *Owner) RequestClose() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.Driven() {
		o.requests.Or(closeRequest)
	}
	return o.Driven()
}

// Interrupted reports whether the driver has been asked to stop or to close the loop.
func (o *Owner) Interrupted() bool { return o.requests.Load() != 0 }

// CloseRequested reports whether the driver has been asked to close the loop.
func (o *Owner) CloseRequested() bool { return o.requests.Load()&closeRequest != 0 }

// IgnoreStop undoes RequestStop.
func (o *Owner) IgnoreStop() { o.requests.And(^stopRequest) }
