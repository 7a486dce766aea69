//go:build unix && !aix && !aio_portable

package system

import (
	"net"
	"strconv"
	"time"
)

// zoneLifetime is how long the names and indexes of interfaces are remembered, which is as long as in package net.
const zoneLifetime = time.Minute

// zoneCache remembers the system's interfaces, since asking for them takes ten times as long as sending a datagram.
type zoneCache struct {
	indexes map[string]int
	names   map[int]string
	expires time.Duration // on the loop's clock
}

func (z *zoneCache) refresh(now time.Duration) {
	links, _ := net.Interfaces() // A zone that is not found is treated as a number.
	z.indexes, z.names, z.expires = map[string]int{}, map[int]string{}, now+zoneLifetime
	for _, link := range links {
		z.indexes[link.Name], z.names[link.Index] = link.Index, link.Name
	}
}

func (n *Network) zoneName(index int) string {
	if index == 0 {
		return ""
	}
	now := n.Core.Clock.Elapsed()
	if n.zones.names[index] == "" || now >= n.zones.expires {
		n.zones.refresh(now)
	}
	if n.zones.names[index] == "" {
		n.zones.names[index] = strconv.Itoa(index)
	}
	return n.zones.names[index]
}

func (n *Network) zoneIndex(name string) int {
	if name == "" {
		return 0
	}
	now := n.Core.Clock.Elapsed()
	if index, known := n.zones.indexes[name]; known && now < n.zones.expires {
		return index
	}
	if index, err := strconv.Atoi(name); err == nil {
		return index
	}
	n.zones.refresh(now)
	return n.zones.indexes[name]
}
