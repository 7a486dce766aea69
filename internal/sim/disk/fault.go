package disk

import (
	"fmt"
	"syscall"

	"github.com/aio/aio/internal/sim/choice"
)

// faultCauses are what a write or a Sync may fail with.
var faultCauses = [...]struct {
	name  string
	errno syscall.Errno
}{{"EIO", syscall.EIO}, {"ENOSPC", syscall.ENOSPC}}

// attempts counts the writes and Syncs of one file.
type attempts struct{ succeeded, failedSince uint64 }

// fault asks whether a call on f fails. If so it returns the cause, and how many of the call's size bytes are written
// first: none, or half.
func (f *file) fault(d *device, call string, size int) (written int, cause error) {
	outcome := func(answer int) (written, cause int) {
		return (answer - 1) / len(faultCauses) * (size / 2), (answer - 1) % len(faultCauses)
	}
	// A retry is numbered within the call that it repeats, so taking one fault away moves no later one.
	sofar := d.attempts[f.name]
	point := choice.Point{Kind: Fault, Stream: choice.Substream(d.stream(f.name), sofar.succeeded), N: sofar.failedSince}
	answer := d.world.Choose(question{
		Point: point, Options: 1 + 2*len(faultCauses),
		Describe: func(answer int) string {
			written, cause := outcome(answer)
			text := fmt.Sprintf("%s failed %s %s with %s", d.host, call, f.name, faultCauses[cause].name)
			if written > 0 {
				text += fmt.Sprintf(", after %d of %d bytes", written, size)
			}
			return text
		},
	})
	if answer == 0 {
		d.attempts[f.name] = attempts{succeeded: sofar.succeeded + 1}
		return size, nil
	}
	sofar.failedSince++
	d.attempts[f.name] = sofar
	written, i := outcome(answer)
	return written, faultCauses[i].errno
}
