package network_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// answer is how one address of a name responds. No real network keeps to the millisecond, so these specs script one.
type answer struct {
	ip    string
	after time.Duration
	err   error
}

// scripted is a simulated loop on whose network every name has the same answers. It opens no socket.
type scripted struct {
	loopimpl.Loop
	answers []answer
	began   time.Time
	dialled []string // "address at time"
	open    int      // attempts and connections
}

func (s *scripted) Capability(key any) any {
	if key == (netcap.Key{}) {
		return scriptedNetwork{script: s}
	}
	return s.Loop.Capability(key)
}

type scriptedNetwork struct {
	netcap.Network
	script *scripted
}

func (n scriptedNetwork) Lookup(context.Context, string, string) (ips []netip.Addr, _ error) {
	for _, a := range n.script.answers {
		ips = append(ips, netip.MustParseAddr(a.ip))
	}
	return ips, nil
}

func (n scriptedNetwork) Dial(_ context.Context, _ string, _, remote net.Addr, done turn.Callback) netcap.Dialing {
	s, ip := n.script, remote.(*net.TCPAddr).IP.String()
	s.dialled = append(s.dialled, fmt.Sprintf("%s at %v", ip, s.Now().Sub(s.began)))
	s.open++
	attempt := &scriptedAttempt{script: s, remote: remote}
	for _, a := range s.answers {
		if a.ip == ip {
			attempt.at, attempt.err = s.Now().Add(a.after), a.err
		}
	}
	s.CallAt(attempt.at, done)
	return attempt
}

// scriptedAttempt is also the connection that it makes.
type scriptedAttempt struct {
	netcap.Conn
	script *scripted
	remote net.Addr
	at     time.Time
	err    error
}

func (a *scriptedAttempt) Result() (netcap.Conn, error) {
	if a.script.Now().Before(a.at) {
		return nil, netcap.ErrPending
	} else if a.err != nil {
		a.Abort()
		return nil, a.err
	}
	return a, nil
}

func (a *scriptedAttempt) Abort()                  { a.script.open-- }
func (a *scriptedAttempt) Backend() netcap.Backend { return netcap.InMemory }

func (a *scriptedAttempt) Observe(_, _ turn.Callback) {}
func (a *scriptedAttempt) LocalAddr() net.Addr        { return &net.TCPAddr{} }
func (a *scriptedAttempt) RemoteAddr() net.Addr       { return a.remote }

// race dials a name that has the given answers, for at most limit, and returns the address that won.
func race(limit time.Duration, answers ...answer) (s *scripted, winner string, err error) {
	s = &scripted{Loop: sim.New(), answers: answers}
	s.began = s.Now()
	Real(func(ctx context.Context) {
		winner, err = timeout.Timeout(ctx, limit, func(ctx context.Context) (string, error) {
			c, err := stream.Dial(ctx, "tcp", "many.test:80")
			if err != nil {
				return "", err
			}
			return c.RemoteAddr().String(), nil
		})
	}, async.WithLoop(s))
	return s, winner, err
}

var _ = Describe("The addresses of a name", func() {
	const ms, never = time.Millisecond, time.Hour
	errFirst, errSecond := errors.New("first"), errors.New("second")

	It("are tried 250 ms apart, with their families alternating from the resolver's first", func() {
		s, winner, err := race(time.Minute, answer{"fd00::1", never, nil}, answer{"fd00::2", never, nil}, answer{"fd00::3", ms, nil},
			answer{"127.0.0.1", never, nil})
		Expect(s.dialled).To(HaveExactElements("fd00::1 at 0s", "127.0.0.1 at 250ms", "fd00::2 at 500ms", "fd00::3 at 750ms"))
		Expect(winner, err).To(Equal("[fd00::3]:80"))
		Expect(s.open).To(Equal(1))
	})

	It("are left alone once one has connected, even at the last moment", func() {
		s, winner, err := race(time.Minute, answer{"127.0.0.1", 250 * ms, nil}, answer{"127.0.0.2", 0, nil})
		Expect(s.dialled).To(HaveExactElements("127.0.0.1 at 0s"))
		Expect(winner, err).To(Equal("127.0.0.1:80"))
	})

	It("follow a failure at once, and give the first error if all fail", func() {
		s, _, err := race(time.Minute, answer{"127.0.0.1", 5 * ms, errFirst}, answer{"127.0.0.2", 0, errSecond},
			answer{"127.0.0.3", ms, errSecond})
		Expect(s.dialled).To(HaveExactElements("127.0.0.1 at 0s", "127.0.0.2 at 5ms", "127.0.0.3 at 5ms"))
		Expect(err).To(And(failWith("dial", errFirst), MatchError(ContainSubstring("127.0.0.1:80"))))
		Expect(s.open).To(BeZero())
	})

	It("stay in the race while later ones start and fail", func() {
		_, winner, err := race(time.Minute, answer{"127.0.0.1", time.Second, nil}, answer{"127.0.0.2", ms, errSecond})
		Expect(winner, err).To(Equal("127.0.0.1:80"))
	})

	tie := []answer{{"::1", 300 * ms, nil}, {"127.0.0.1", 50 * ms, nil}}

	It("give one connection when two connect in the same turn", func() {
		s, winner, err := race(time.Minute, tie...)
		Expect(s.dialled).To(HaveLen(2))
		Expect(winner, err).To(Equal("[::1]:80"))
		Expect(s.open).To(Equal(1))
	})

	It("leave nothing over, at whichever step the dial is cancelled", func() {
		for _, limit := range []time.Duration{0, ms, 250 * ms, 251 * ms, 300 * ms} {
			s, _, err := race(limit, tie...)
			Expect(err).To(And(failWith("dial", context.DeadlineExceeded), Satisfy(isTimeout)), "at %v", limit)
			Expect(s.open).To(BeZero(), "at %v", limit)
		}
	})
})
