package container

import "time"

// This file keeps things that are costly to make, as many as the demand calls for. A loop keeps its fibers here. When
// tasks come in waves of thousands, that saves making and ending a coroutine for each, which is half of their cost.
//
// Invariants:
//   - A Stack always has room for a base number. It grows past that only by one for each thing that it refused and that then
//     had to be made again, so a single burst leaves nothing behind.
//   - What has lain unused for a whole period is surplus, down to the base number.
//   - A Stack belongs to one goroutine at a time. Its timer touches nothing, and only calls the function given to Init.

const (
	baseSpares  = 1024
	sparePeriod = time.Second
)

// Spares holds spare things. The zero value is empty, and never grows past the base number.
type Spares[T any] struct {
	items   []T
	extra   int // the room past the base number
	refused int // how many things there was no room for, less those that have been made again
	unused  int // the fewest items that there have been in this period

	periodEnded func()
	timer       *time.Timer // It is nil unless a period is under way.
}

// Init lets s grow. While it is larger than the base number, periodEnded is called about once a second, on a goroutine of
// its own, and sees to it that the owner calls Shrink.
func (s *Spares[T]) Init(periodEnded func()) { s.periodEnded = periodEnded }

// Len returns the number of spares.
func (s *Spares[T]) Len() int { return len(s.items) }

// Pop removes and returns the newest spare. There has to be one.
func (s *Spares[T]) Pop() T {
	var zero T
	last := len(s.items) - 1
	item := s.items[last]
	s.items[last] = zero
	s.items = s.items[:last]
	s.unused = min(s.unused, last)
	return item
}

// Admit reports whether there is room for one more. If so, the caller goes on to Push.
func (s *Spares[T]) Admit() bool {
	if len(s.items) < baseSpares+s.extra {
		return true
	}
	s.refused++
	return false
}

// Push adds a spare.
func (s *Spares[T]) Push(item T) { s.items = append(s.items, item) }

// Missed notes that a thing had to be made, for want of a spare.
func (s *Spares[T]) Missed() {
	if s.refused == 0 || s.periodEnded == nil {
		return
	}
	s.refused--
	s.extra++
	if s.timer == nil {
		s.startPeriod()
	}
}

func (s *Spares[T]) startPeriod() {
	s.unused = len(s.items)
	s.timer = time.AfterFunc(sparePeriod, s.periodEnded)
}

// Shrink ends a period, and takes away the room that was not needed in it. The owner then pops what is Surplus.
func (s *Spares[T]) Shrink() {
	s.stopTimer()
	s.extra = max(0, s.extra-s.unused)
	if s.extra > 0 {
		s.startPeriod()
	}
}

// Surplus returns how many more spares there are than there is room for.
func (s *Spares[T]) Surplus() int { return max(0, len(s.items)-baseSpares-s.extra) }

// Compact gives back the memory of the places that are no longer needed.
func (s *Spares[T]) Compact() {
	if cap(s.items) > 4*(baseSpares+s.extra) {
		s.items = append([]T(nil), s.items...)
	}
}

// Drain removes and returns all spares, and forgets the demand.
func (s *Spares[T]) Drain() []T {
	s.stopTimer()
	items := s.items
	*s = Spares[T]{periodEnded: s.periodEnded}
	return items
}

func (s *Spares[T]) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}
