//go:build !linux || aio_poll || aio_portable

package system

import (
	"net"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// dialOnLoop returns nil, since only package net knows each system's way to connect.
func (*Network) dialOnLoop(string, net.Addr, net.Addr, turn.Callback) netcap.Dialing { return nil }
