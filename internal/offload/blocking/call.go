package blocking

// Call returns what fn returns. In a task, fn runs on a goroutine of its own, even under a scope that has ended. If the
// task stops waiting, Call returns the scope's error, and the value that fn returns later without an error goes to discard.
func Call[T any](c Caller, fn func() (T, error), discard func(T)) (T, error) {
	var (
		g         gate
		value     T
		arrived   bool
		abandoned bool
	)
	call := func() (int, error) {
		v, err := fn()
		g.mu.Lock()
		value, arrived = v, err == nil
		late := abandoned
		g.mu.Unlock()
		if late && err == nil {
			discard(v)
		}
		return 0, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.run(c, call)
	switch {
	case err == nil:
		return value, g.err
	case arrived:
		return value, nil
	}
	abandoned = true
	var zero T
	return zero, err
}

// Close calls fn, which closes something and may block, as the Close of a TLS connection does. If the calling task's
// innermost scope ends first, or the caller is a plain callback, fn runs all the same and Close returns nil.
func Close(op string, fn func() error) error {
	c, err := Begin(op)
	if err != nil {
		go func() { _ = fn() }()
		return nil
	}
	closeErr, _ := Call(c, func() (error, error) { return fn(), nil }, func(error) {})
	return closeErr
}
