package file

import (
	"context"

	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
)

// disk is where a call goes: to package os, or to a disk that the loop supplies.
type disk struct {
	filecap.Disk
	loop *sched.Loop
}

type handle = filecap.Handle

func diskOf(ctx context.Context, l *sched.Loop) disk {
	if supplier, ok := sched.Supplied[filecap.Supplier](l); ok {
		return disk{supplier.Disk(ctx), l}
	}
	return disk{realSystem{}, l}
}
