package asynctest

import "github.com/aio/aio/internal/sim/disk"

// DiskFaults lets a seed fail a write or a Sync on a simulated disk, with EIO or ENOSPC. A failed write returns the count
// that it did write. After a failed Sync the unsynced bytes can still be read, but no later Sync saves them unless they are
// written again.
func DiskFaults() Option { return Option{enable{disk.Fault}} }
