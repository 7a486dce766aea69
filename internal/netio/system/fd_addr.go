//go:build unix && !aix && !aio_portable

package system

import (
	"net"
	"syscall"
)

// Addresses use package syscall because, on Linux, x/sys spends a getsockopt on each one that it decodes.

// toAddr converts sa to the type of like.
func (n *Network) toAddr(sa syscall.Sockaddr, like net.Addr) net.Addr {
	var udp net.UDPAddr
	switch sa := sa.(type) {
	case *syscall.SockaddrInet4:
		udp.IP, udp.Port = sa.Addr[:], sa.Port
	case *syscall.SockaddrInet6:
		udp.IP, udp.Port, udp.Zone = sa.Addr[:], sa.Port, n.zoneName(int(sa.ZoneId))
	case *syscall.SockaddrUnix:
		return &net.UnixAddr{Name: sa.Name, Net: like.Network()}
	default:
		return nil
	}
	if _, tcp := like.(*net.TCPAddr); tcp {
		return (*net.TCPAddr)(&udp)
	}
	return &udp
}

// destination is room for an IP address in the system's form, so that sending a datagram allocates nothing.
type destination struct {
	v4 syscall.SockaddrInet4
	v6 syscall.SockaddrInet6
}

// toSockaddr converts a datagram's destination to the family of like. The result may lie in room.
func (n *Network) toSockaddr(to net.Addr, like syscall.Sockaddr, room *destination) (syscall.Sockaddr, error) {
	udp, isUDP := to.(*net.UDPAddr)
	switch like.(type) {
	case *syscall.SockaddrInet4:
		if isUDP {
			sa := &room.v4
			*sa = syscall.SockaddrInet4{Port: udp.Port}
			if copy(sa.Addr[:], udp.IP.To4()) == 0 && len(udp.IP) > 0 {
				return nil, &net.AddrError{Err: "non-IPv4 address", Addr: udp.IP.String()}
			}
			return sa, nil
		}
	case *syscall.SockaddrInet6:
		if isUDP {
			sa := &room.v6
			*sa = syscall.SockaddrInet6{Port: udp.Port, ZoneId: uint32(n.zoneIndex(udp.Zone))}
			if !udp.IP.IsUnspecified() && copy(sa.Addr[:], udp.IP.To16()) == 0 && len(udp.IP) > 0 {
				return nil, &net.AddrError{Err: "non-IPv6 address", Addr: udp.IP.String()}
			}
			return sa, nil
		}
	default:
		if path, ok := to.(*net.UnixAddr); ok {
			if path.Net != "unixgram" {
				return nil, syscall.EAFNOSUPPORT
			}
			return &syscall.SockaddrUnix{Name: path.Name}, nil
		}
	}
	return nil, syscall.EINVAL
}
