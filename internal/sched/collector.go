package sched

// UsesCollector reports whether the garbage collector may send l work, such as closing a socket that nobody can use any more.
// It may not in a simulation, which has to replay, nor in a synctest bubble. Any goroutine may call it.
func (l *Loop) UsesCollector() bool { return l.unread.Collected != nil }
