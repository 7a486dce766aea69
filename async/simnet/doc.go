// Package simnet gives a simulation hosts, and makes the network between them slow, lossy or broken.
//
// On a simulated loop package stream opens no real socket. It takes its host from ctx, so production code runs unchanged: start
// it with [Host.Spawn], have it listen on ":port", and have others dial "name:port". A ctx that names no host gets a default
// one. [Host.SetLink], [Partition], [Host.Pause] and [Host.Crash] each do one kind of harm, and [Chaos] lets the seed choose.
//
// Everything here is for the loop alone. Only Chaos awaits, and only it has an error to return: elsewhere a mistake is a
// panic with an error that names it.
//
// # Names and addresses
//
// A host's name, in any case, resolves to its address in 10.0.0.0/8, or under "tcp6" and "udp6" to its address in fd00::/8.
// The name localhost resolves to 127.0.0.1 and ::1, which are the asking host's own. Any other name gives a *net.DNSError with
// IsNotFound.
//
// Each host has its own ports, and its own Unix paths, which touch no file. Closing a socket frees its path, whereas Linux keeps
// the file of a "unixgram" socket. Port 0 picks a port. A named host's listener on ":port" reports the host's address, not [::],
// so that any host can dial its Addr.
//
// Dial returns after one round trip, and Accept half a trip later. If either direction is down, a dial waits until the link
// heals or its ctx ends. If nothing else can happen meanwhile, the run fails as a deadlock.
//
// # Limits and errors
//
// Errors are those of package net on Linux, so errors.Is(err, syscall.ECONNREFUSED) works on both networks. On Windows both give
// the nearest Winsock error instead.
//
//   - Once 256 KiB of one direction are unread, Write waits until 64 KiB have been read.
//   - Once 4,096 connections are not yet accepted, Dial waits, or on a Unix socket gives EAGAIN.
//   - Once 1 MiB of datagrams is unread, counting 64 more bytes for each, UDP drops the next, and a "unixgram" sender waits.
//   - A datagram of more than 65,507 bytes (IPv6: 65,527; "unixgram": 212,960) gives EMSGSIZE.
//   - Once a host's 28,232 ephemeral ports are taken, Dial gives EADDRNOTAVAIL, and Listen EADDRINUSE.
//   - A port on which nobody listens gives ECONNREFUSED, and an address that no host has EHOSTUNREACH.
//   - If a connection is closed with bytes unread, the peer's next call gets ECONNRESET, and later ones io.EOF and EPIPE.
//
// Bandwidth, keep-alives, TCP giving up on a long partition, TIME_WAIT, broadcast and multicast are not simulated. A stream's
// acknowledgements cross no link, so its bytes keep flowing while the other direction is down.
//
// # What a seed varies
//
//   - Where a write is cut, into at most four pieces that no single Read spans. Writes that arrive together are read together.
//   - Whether an arrival is put off by up to eight turns of the loop, which takes no virtual time.
//   - A link's delays and losses, and which stream.ReusePort listener gets a client. These are random without a seed too, and
//     the same on every such run.
//   - With the options of package asynctest, slow segments, resets, and dropped or duplicated datagrams.
//
// A run replays if its writes have the same lengths each time, whatever their contents. With TLS, use an Ed25519 key to be sure:
// ECDSA signatures vary by a byte or two, which can change the schedule. Package crypto/tls checks certificates against
// time.Now, unless you set Config.Time.
package simnet
