package sched

const maxLocals = 16

var locals int

// Local is a value that another package keeps for each loop, so that the core need not know of it.
type Local[T any] struct{ index int }

// NewLocal returns a new Local. It is called only while packages are initialised.
func NewLocal[T any]() Local[T] {
	if locals == maxLocals {
		panic("sched.NewLocal: there are too many; raise maxLocals")
	}
	locals++
	return Local[T]{locals - 1}
}

// Of returns l's value, which starts as the zero T. Any goroutine may call it.
func (k Local[T]) Of(l *Loop) *T {
	slot := &l.locals[k.index]
	if value, ok := slot.Load().(*T); ok {
		return value
	}
	slot.CompareAndSwap(nil, new(T))
	return slot.Load().(*T)
}

// Set gives a new loop its value.
func (k Local[T]) Set(l *Loop, value *T) { l.locals[k.index].Store(value) }
