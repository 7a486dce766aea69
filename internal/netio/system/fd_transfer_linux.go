//go:build (amd64 || arm64) && !race && !aio_portable

package system

import (
	"math/bits"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls are faster than read and write in two ways. A raw system call does not tell Go's scheduler, which is safe
// because it cannot block, and recvfrom and sendto skip the kernel's file layer. They are not used under the race detector,
// which treats I/O as synchronisation only when it goes through read and write.

func (c *conn) receive(p []byte) (int, error) {
	if c.pipe {
		return unix.Read(c.fd, p)
	}
	return transfer(unix.SYS_RECVFROM, c.fd, p, 0)
}

func (c *conn) send(p []byte) (int, error) {
	if c.pipe {
		return unix.Write(c.fd, p)
	}
	return transfer(unix.SYS_SENDTO, c.fd, p, unix.MSG_NOSIGNAL)
}

func transfer(call uintptr, fd int, p []byte, flags uintptr) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// sender is the address of a UDP datagram, with its IP in the same allocation.
type sender struct {
	addr net.UDPAddr
	ip   [net.IPv6len]byte
}

// receiveFrom decodes a UDP sender itself. Package syscall would allocate the address once more.
func (c *packetConn) receiveFrom(p []byte) (int, net.Addr, error) {
	if _, udp := c.local.(*net.UDPAddr); !udp {
		return c.receiveFromAny(p)
	}
	var raw unix.RawSockaddrInet6 // An IPv4 address is shorter, and has its family and port in the same places.
	size := uint32(unix.SizeofSockaddrInet6)
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(c.fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)),
		0, uintptr(unsafe.Pointer(&raw)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 {
		return 0, nil, errno
	}
	from := new(sender)
	from.addr.Port = int(bits.ReverseBytes16(raw.Port)) // Both of these processors are little-endian.
	if raw.Family == unix.AF_INET {
		copy(from.ip[:], (*unix.RawSockaddrInet4)(unsafe.Pointer(&raw)).Addr[:])
		from.addr.IP = from.ip[:net.IPv4len:net.IPv4len]
	} else {
		from.ip = raw.Addr
		from.addr.IP, from.addr.Zone = from.ip[:], c.network.zoneName(int(raw.Scope_id))
	}
	return int(n), &from.addr, nil
}
