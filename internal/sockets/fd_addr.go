//go:build unix && !aix && !aio_portable

package sockets

import (
	"net"
	"strconv"

	"golang.org/x/sys/unix"
)

// toAddr converts sa to the type of like.
func toAddr(sa unix.Sockaddr, like net.Addr) net.Addr {
	var udp net.UDPAddr
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		udp.IP, udp.Port = sa.Addr[:], sa.Port
	case *unix.SockaddrInet6:
		udp.IP, udp.Port, udp.Zone = sa.Addr[:], sa.Port, zoneName(int(sa.ZoneId))
	case *unix.SockaddrUnix:
		return &net.UnixAddr{Name: sa.Name, Net: like.Network()}
	default:
		return nil
	}
	if _, tcp := like.(*net.TCPAddr); tcp {
		return (*net.TCPAddr)(&udp)
	}
	return &udp
}

// toSockaddr converts a datagram's destination to the family of like.
func toSockaddr(to net.Addr, like unix.Sockaddr) (unix.Sockaddr, error) {
	udp, isUDP := to.(*net.UDPAddr)
	switch like.(type) {
	case *unix.SockaddrInet4:
		if isUDP {
			sa := &unix.SockaddrInet4{Port: udp.Port}
			if copy(sa.Addr[:], udp.IP.To4()) == 0 && len(udp.IP) > 0 {
				return nil, &net.AddrError{Err: "non-IPv4 address", Addr: udp.IP.String()}
			}
			return sa, nil
		}
	case *unix.SockaddrInet6:
		if isUDP {
			sa := &unix.SockaddrInet6{Port: udp.Port, ZoneId: uint32(zoneIndex(udp.Zone))}
			if !udp.IP.IsUnspecified() {
				copy(sa.Addr[:], udp.IP.To16())
			}
			return sa, nil
		}
	default:
		if path, ok := to.(*net.UnixAddr); ok {
			return &unix.SockaddrUnix{Name: path.Name}, nil
		}
	}
	return nil, unix.EINVAL
}

func zoneName(index int) string {
	if index == 0 {
		return ""
	}
	if link, err := net.InterfaceByIndex(index); err == nil {
		return link.Name
	}
	return strconv.Itoa(index)
}

func zoneIndex(name string) int {
	index, err := strconv.Atoi(name)
	if name != "" && err != nil {
		if link, err := net.InterfaceByName(name); err == nil {
			return link.Index
		}
	}
	return index
}
