package container

import (
	"slices"
	"testing"
)

// FuzzDeque compares a Deque with a slice. Each pair of bytes is an operation and how often to do it.
func FuzzDeque(f *testing.F) {
	const pushBack, popFront, popBack, trim, pushMany, popMany, operations = 0, 1, 2, 3, 4, 5, 6
	f.Add([]byte{pushBack, 7, popFront, 5, pushBack, 20, popBack, 3, trim, 0, popFront, 30})
	f.Add([]byte{pushMany, 128, popMany, 127, pushBack, 9, trim, 0, popBack, 200, pushBack, 1})
	f.Fuzz(func(t *testing.T, program []byte) {
		var d Deque[int]
		var model []int
		next := 1 // zero marks a free slot
		for program = program[:min(len(program), 128)]; len(program) >= 2; program = program[2:] {
			op, times := program[0]%operations, int(program[1])
			if op >= pushMany {
				op, times = op-pushMany, times*32
			}
			for ; times > 0 && op == pushBack; times, next = times-1, next+1 {
				d.PushBack(next)
				model = append(model, next)
			}
			for ; times > 0 && op == popFront && len(model) > 0; times, model = times-1, model[1:] {
				if front, got := d.Front(), d.PopFront(); front != model[0] || got != model[0] {
					t.Fatalf("Front gave %d and PopFront %d, want %d", front, got, model[0])
				}
			}
			for ; times > 0 && op == popBack && len(model) > 0; times, model = times-1, model[:len(model)-1] {
				if got, want := d.PopBack(), model[len(model)-1]; got != want {
					t.Fatalf("PopBack gave %d, want %d", got, want)
				}
			}
			if op == trim {
				d.Trim()
				if d.Cap() > max(keptCapacity, 8*(d.Len()+1)) {
					t.Fatalf("Trim left room for %d around %d items", d.Cap(), d.Len())
				}
			}
			if d.Len() != len(model) {
				t.Fatalf("Len is %d, want %d", d.Len(), len(model))
			}
		}
		for _, want := range model {
			if got := d.PopFront(); got != want {
				t.Fatalf("PopFront gave %d, want %d", got, want)
			}
		}
		if slices.ContainsFunc(d.ring, func(v int) bool { return v != 0 }) {
			t.Fatal("an empty deque still holds an item")
		}
	})
}
