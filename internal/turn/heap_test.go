package turn

import (
	"math"
	"slices"
	"sort"
	"testing"
	"time"
)

// model is a Heap beside a sorted slice of the same entries, whose values are their deadlines.
type model struct {
	heap   timerHeap[time.Duration]
	sorted []*heapEntry[time.Duration]
}

func (m *model) push(e *heapEntry[time.Duration], at time.Duration) {
	e.Value = at
	m.heap.Push(e, at)
	m.sorted = slices.Insert(m.sorted, sort.Search(len(m.sorted), func(i int) bool { return m.sorted[i].Value > at }), e)
}

func (m *model) remove(t *testing.T, i int) *heapEntry[time.Duration] {
	e := m.sorted[i]
	if !e.Queued() {
		t.Fatal("an entry in the heap is not Queued")
	}
	m.heap.Remove(e)
	if e.Queued() {
		t.Fatal("a removed entry is still Queued")
	}
	m.sorted = slices.Delete(m.sorted, i, i+1)
	if m.heap.Len() != len(m.sorted) || m.heap.Cap() > max(keptCapacity, 4*(m.heap.Len()+1)) {
		t.Fatalf("Len is %d and Cap %d with %d entries", m.heap.Len(), m.heap.Cap(), len(m.sorted))
	}
	return e
}

func (m *model) pop(t *testing.T) {
	if e, at := m.heap.Min(); e != m.sorted[0] || at != e.Value {
		t.Fatalf("Min gave an entry for %d as %d, want the oldest for %d", e.Value, at, m.sorted[0].Value)
	}
	m.remove(t, 0)
}

// FuzzHeap compares a Heap with a sorted slice. Each pair of bytes is an operation and its argument.
func FuzzHeap(f *testing.F) {
	const push, pushExtreme, pushMany, pop, remove, move, operations = 0, 1, 2, 3, 4, 5, 6
	f.Add([]byte{push, 5, push, 5, push, 200, pushExtreme, 0, pushExtreme, 1, push, 5, move, 2, remove, 3, pop, 0})
	f.Add([]byte{pushMany, 255, pushMany, 100, remove, 200, remove, 77, move, 9, pop, 0})
	f.Fuzz(func(t *testing.T, program []byte) {
		var m model
		for program = program[:min(len(program), 256)]; len(program) >= 2; program = program[2:] {
			switch op, arg := program[0]%operations, int(program[1]); {
			case op == push:
				m.push(new(heapEntry[time.Duration]), time.Duration(int8(arg)))
			case op == pushExtreme:
				m.push(new(heapEntry[time.Duration]), []time.Duration{math.MinInt64, math.MaxInt64}[arg%2])
			case op == pushMany:
				for i := 0; i < arg*4 && len(m.sorted) < 2*keptCapacity; i++ {
					m.push(new(heapEntry[time.Duration]), time.Duration(i*arg%61))
				}
			case len(m.sorted) == 0:
			case op == pop:
				m.pop(t)
			case op == remove:
				m.remove(t, arg*len(m.sorted)/256)
			case op == move:
				m.push(m.remove(t, arg%len(m.sorted)), time.Duration(arg%16))
			}
		}
		for len(m.sorted) > 0 {
			m.pop(t)
		}
	})
}
