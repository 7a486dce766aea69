package asynctest

import "github.com/aio/aio/internal/sim/disk"

// DiskFaults lets a seed fail a write or a Sync on a simulated disk, with EIO or ENOSPC. A failed write has written
// none of its bytes or half of them, and returns that count.
//
// After a failed Sync the unsynced bytes can still be read, but no later Sync saves them unless they are written again. Every
// other File that is open on the same file gets the error too, from its next Sync.
func DiskFaults() Option { return Option{enable{disk.Fault}} }
