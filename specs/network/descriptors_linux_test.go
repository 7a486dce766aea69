package network_test

import (
	"context"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// Nothing here runs on the simulated network, which has no descriptors.

func openDescriptors() (fds []int) {
	for _, entry := range Must(os.ReadDir("/proc/self/fd")) {
		if fd := Must(strconv.Atoi(entry.Name())); ErrOf(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)) == nil {
			fds = append(fds, fd)
		}
	}
	return fds
}

// descriptorOf finds an IPv4 connection by its ports.
func descriptorOf(c net.Conn) int {
	is := func(addr net.Addr, name func(int) (unix.Sockaddr, error), fd int) bool {
		sa, _ := name(fd)
		inet, ok := sa.(*unix.SockaddrInet4)
		return ok && inet.Port == addr.(*net.TCPAddr).Port
	}
	for _, fd := range openDescriptors() {
		if is(c.LocalAddr(), unix.Getsockname, fd) && is(c.RemoteAddr(), unix.Getpeername, fd) {
			return fd
		}
	}
	Fail("the connection has no descriptor")
	return -1
}

// withGoPeer returns a connection whose other end is package net's, which a spec can use without letting the loop turn.
func withGoPeer(ctx context.Context) (*stream.Conn, *net.TCPConn) {
	l := Must(net.Listen("tcp", anyPort))
	defer l.Close()
	c, peer := dial(ctx, l), MustKeep(l.Accept()).(*net.TCPConn)
	DeferCleanup(func() { _ = peer.Close() })
	return c, peer
}

// fullListener returns the address of a listener that accepts nothing and has no room in its backlog.
func fullListener(family int, at unix.Sockaddr) net.Addr {
	file := os.NewFile(uintptr(Must(unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))), "listener")
	defer file.Close()
	Expect(unix.Bind(int(file.Fd()), at)).To(Succeed())
	Expect(unix.Listen(int(file.Fd()), 0)).To(Succeed())
	l := Must(net.FileListener(file))
	DeferCleanup(l.Close)
	DeferCleanup(Must(net.Dial(l.Addr().Network(), l.Addr().String())).Close)
	return l.Addr()
}

// exhaustDescriptors leaves the process only the given number, until restore is called.
func exhaustDescriptors(spare int) (restore func()) {
	var original syscall.Rlimit
	Expect(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &original)).To(Succeed())
	Expect(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: original.Max})).To(Succeed())
	var fillers []*os.File
	for file, err := os.Open(os.DevNull); err == nil; file, err = os.Open(os.DevNull) {
		fillers = append(fillers, file)
	}
	release := func(files []*os.File) {
		for _, file := range files {
			_ = file.Close()
		}
	}
	release(fillers[:spare])
	restore = func() {
		release(fillers)
		Expect(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &original)).To(Succeed())
	}
	DeferCleanup(restore)
	return restore
}

// turnsIn counts the loop's turns while the task sleeps.
func turnsIn(ctx context.Context, loop *TurnCounter, d time.Duration) int {
	before := loop.Turns
	Expect(async.Sleep(ctx, d)).To(Succeed())
	return loop.Turns - before
}

var _ = Describe("Descriptors", func() {
	It("have package net's options, and are closed on exec", func() {
		options := func(c net.Conn) (values []int) {
			fd := descriptorOf(c)
			for _, o := range [][2]int{
				{unix.IPPROTO_TCP, unix.TCP_NODELAY}, {unix.SOL_SOCKET, unix.SO_KEEPALIVE}, {unix.IPPROTO_TCP, unix.TCP_KEEPIDLE},
				{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL}, {unix.IPPROTO_TCP, unix.TCP_KEEPCNT},
			} {
				values = append(values, Must(unix.GetsockoptInt(fd, o[0], o[1])))
			}
			return values
		}
		inherited := openDescriptors()
		Real(func(ctx context.Context) {
			dialled, accepted := tcpPair(ctx)
			_, model := withGoPeer(ctx)
			Expect(options(dialled)).To(Equal(options(model)))
			Expect(options(accepted)).To(Equal(options(model)))
			listen(ctx)
			MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
			for _, fd := range openDescriptors() {
				if Must(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0))&unix.FD_CLOEXEC == 0 {
					Expect(inherited).To(ContainElement(fd))
				}
			}
		})
	})

	asyncspec.It("give no event of a closed socket to the one that takes its number in the same turn", func(ctx context.Context) {
		a, peerA := withGoPeer(ctx)
		b, peerB := withGoPeer(ctx)
		numberOf := map[*stream.Conn]int{a: descriptorOf(a), b: descriptorOf(b)}
		var c *stream.PacketConn
		// Whichever reads first closes the other.
		react := func(own, other *stream.Conn) func() error {
			return func() error {
				if err := readByte(own); err != nil {
					return err
				}
				Expect(other.Close()).To(Succeed())
				for taken := false; !taken; {
					c = MustKeep(stream.ListenPacket(ctx, "udp", anyPort))
					taken = ErrOf(unix.Getsockname(numberOf[other])) == nil
				}
				return nil
			}
		}
		first, second := spawnCall(ctx, react(a, b)), spawnCall(ctx, react(b, a))
		WriteText(peerA, "x")
		WriteText(peerB, "x")
		Expect([]error{AwaitErr(ctx, first), AwaitErr(ctx, second)}).To(ConsistOf(BeNil(), failWith("read", net.ErrClosed)))
		Expect(briefly(ctx, func() error { return readDatagram(c) })).To(MatchError(context.DeadlineExceeded))
		post(c, c, "own")
		expectDatagram(c, c, "own")
	}, asyncspec.Real())

	It("do not spin the loop: not through a duplicate of a closed one, a hang-up, or unread bytes", func() {
		loop := NewTurnCounter()
		Real(func(ctx context.Context) {
			closed, peer := withGoPeer(ctx)
			reader := spawnCall(ctx, func() error { return readByte(closed) })
			defer unix.Close(Must(unix.Dup(descriptorOf(closed))))
			Expect(closed.Close()).To(Succeed())
			Expect(AwaitErr(ctx, reader)).To(MatchError(net.ErrClosed))
			WriteText(peer, "x")
			_, reset := withGoPeer(ctx)
			Expect(reset.SetLinger(0)).To(Succeed())
			Expect(reset.Close()).To(Succeed())
			unread, talker := withGoPeer(ctx)
			WriteText(talker, "xy")
			ExpectText(unread, "x")
			Expect(turnsIn(ctx, loop, 5*moment)).To(BeNumerically("<", 20))
		}, async.WithLoop(loop))
	})

	It("are read within two turns once readable for 100 µs, beside a task that never waits", func() {
		if BuiltWith("aio_portable") {
			Skip("on the portable back end, a goroutine reads when Go's scheduler lets it")
		}
		Real(func(ctx context.Context) {
			c, peer := withGoPeer(ctx)
			fd := descriptorOf(c)
			reader := spawnCall(ctx, func() error { return readByte(c) })
			WriteText(peer, "x")
			Expect(unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)).To(Equal(1))
			time.Sleep(100 * time.Microsecond) //aiovet:ignore a busy loop may go this long without a poll
			for range 2 {
				Expect(async.Yield(ctx)).To(Succeed())
			}
			Expect(reader.IsDone()).To(BeTrue())
		})
	})

	asyncspec.It("are not taken for drained by a short read that stopped at urgent data", func(ctx context.Context) {
		c, peer := withGoPeer(ctx)
		Expect(unix.Sendto(descriptorOf(peer), []byte("ab!"), unix.MSG_OOB, nil)).To(Succeed())
		WriteText(peer, "cd")
		Pause(ctx, moment)
		got := make([]byte, 100)
		Expect(string(got[:Must(io.ReadAtLeast(c, got, 4))])).To(Equal("abcd"))
	}, asyncspec.Real())

	It("are not taken for drained when a signal meets a read at urgent data", func() {
		var over atomic.Bool
		defer over.Store(true)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread := unix.Gettid()
		Real(func(ctx context.Context) {
			c, peer := withGoPeer(ctx)
			sender := descriptorOf(peer)
			go func() {
				for ; !over.Load(); runtime.Gosched() {
					_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG)
				}
			}()
			for range 300 {
				Expect(unix.Sendto(sender, []byte("ab!"), unix.MSG_OOB, nil)).To(Succeed())
				WriteText(peer, "cd")
				Expect(c.SetReadDeadline(time.Now().Add(5 * time.Second))).To(Succeed())
				got := make([]byte, 100)
				Expect(string(got[:Must(io.ReadAtLeast(c, got, 4))])).To(Equal("abcd"))
			}
		})
	})

	asyncspec.It("are not taken for drained by a short read that stopped at a Unix message's end", func(ctx context.Context) {
		l := Must(net.Listen("unix", socketPath()))
		defer l.Close()
		c, peer := dial(ctx, l), MustKeep(l.Accept()).(*net.UnixConn)
		defer peer.Close()
		_, _, err := peer.WriteMsgUnix([]byte("ab"), unix.UnixRights(2), nil)
		Expect(err).NotTo(HaveOccurred())
		WriteText(peer, "cd")
		Pause(ctx, moment)
		got := make([]byte, 100)
		Expect(string(got[:Must(io.ReadAtLeast(c, got, 4))])).To(Equal("abcd"))
	}, asyncspec.Real())

	DescribeTable("that run out cost Serve one report, few turns and no client", func(spare int) {
		loop := NewTurnCounter()
		var reports Reports
		Real(func(ctx context.Context) {
			l := listen(ctx)
			clients := []net.Conn{dial(ctx, l), dial(ctx, l), dial(ctx, l)}
			restore := exhaustDescriptors(spare)
			async.Spawn(ctx, func(ctx context.Context) error { return stream.Serve(ctx, l, echo) })
			asyncspec.Eventually(ctx, reports.All).ShouldNot(BeEmpty())
			Expect(turnsIn(ctx, loop, 5*moment)).To(BeNumerically("<", 50))
			restore()
			for _, c := range clients {
				expectEcho(c)
			}
		}, async.WithLoop(loop), async.WithErrorHandler(reports.Add))
		Expect(reports.All()).To(ConsistOf(MatchError(syscall.EMFILE)))
	}, Entry("with none left", 0), Entry("with one left", 1))

	asyncspec.It("that run out fail Dial and Listen by name, and none is lost", func(ctx context.Context) {
		l := listen(ctx)
		before := baseline(ctx)
		restore := exhaustDescriptors(0)
		Expect(stream.Dial(ctx, "tcp", l.Addr().String())).Error().To(failWith("dial", syscall.EMFILE))
		Expect(stream.Listen(ctx, "tcp", anyPort)).Error().To(failWith("listen", syscall.EMFILE))
		restore()
		restore = exhaustDescriptors(1) // enough for some back ends, and half of what the others need
		if c, err := stream.Dial(ctx, "tcp", l.Addr().String()); err == nil {
			Expect(c.Close()).To(Succeed())
		}
		restore()
		Expect(Descriptors()).To(Equal(before))
	}, asyncspec.Real())
})

var _ = Describe("Dialling a listener whose backlog is full", func() {
	It("is an error on a Unix socket, never a false success", func() {
		address := fullListener(unix.AF_UNIX, &unix.SockaddrUnix{Name: socketPath()})
		Real(func(ctx context.Context) {
			Expect(stream.Dial(ctx, "unix", address.String())).Error().To(failWith("dial", syscall.EAGAIN))
		})
	})

	It("waits on TCP until its ctx ends, or the name's next address connects", func() {
		serveNames()
		Real(func(ctx context.Context) {
			l := listen(ctx) // This picks the port, since other processes use 127.0.0.1 too.
			stalled := fullListener(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 2}, Port: l.Addr().(*net.TCPAddr).Port})
			before := baseline(ctx)
			short, cancel := context.WithTimeout(ctx, moment)
			defer cancel()
			Expect(stream.Dial(short, "tcp", stalled.String())).Error().To(failWith("dial", context.DeadlineExceeded))
			c := MustKeep(stream.Dial(ctx, "tcp", "many.test.:"+portOf(stalled)))
			Expect(c.RemoteAddr().String()).To(Equal(l.Addr().String()))
			Expect(c.Close()).To(Succeed())
			Expect(Descriptors()).To(BeNumerically("<=", before))
		})
	})
})
