package blocking

// Call returns what fn returns. In a task, fn runs on a goroutine of its own, even under a scope that has ended. If the
// task stops waiting, Call returns the scope's error, and the value that fn returns later without an error goes to discard.
func Call[T any](c Caller, fn func() (T, error), discard func(T)) (T, error) {
	return CallAndGoOn(c, fn, discard, nil)
}

// CallAndGoOn is Call, except that the goroutine of a task's call then runs after, which the task does not wait for.
func CallAndGoOn[T any](c Caller, fn func() (T, error), discard func(T), after func()) (T, error) {
	if c.fiber == nil {
		return fn()
	}
	var state struct {
		gate
		value              T
		arrived, abandoned bool
	}
	call := func() (int, error) {
		v, err := fn()
		state.mu.Lock()
		state.value, state.arrived = v, err == nil
		late := state.abandoned
		state.mu.Unlock()
		if late && err == nil {
			discard(v)
		}
		return 0, err
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	l := c.Loop()
	err := state.idle.wait(c, &state.mu, func() {
		protect(l, call, state.finish)
		if after != nil {
			after()
		}
	})
	switch {
	case err == nil:
		return state.value, state.err
	case state.arrived:
		return state.value, nil
	}
	state.abandoned = true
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
