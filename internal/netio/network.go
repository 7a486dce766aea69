package netio

import (
	"errors"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// NetworkOf returns l's network. The caller is on l.
func NetworkOf(l *sched.Loop, op string) (netcap.Network, error) {
	if l.IsClosed() {
		return nil, errs.Closed(op)
	}
	network, ok := l.Capability(netcap.Key{}).(netcap.Network)
	if !ok {
		return nil, errs.Misuse(op, errors.ErrUnsupported,
			"this loop has no network, so have it pass unknown Capability keys on to the default loop")
	}
	return network, nil
}
