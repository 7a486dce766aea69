package network_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

// serveNames points Go's default resolver at a server on loopback until the spec ends, and counts its questions. Only
// "many.test." has addresses, which are 127.0.0.2 and then 127.0.0.1, and "silent.test." gets no answer.
func serveNames() *atomic.Int32 {
	SkipUnder(Wine, noUDP)
	server, original := Must(net.ListenPacket("udp", anyPort)), net.DefaultResolver
	life, end := context.WithCancel(context.Background())
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		c, err := (&net.Dialer{Resolver: original}).DialContext(life, "udp", server.LocalAddr().String())
		if err == nil { // Go's resolver goes on waiting for an answer after its caller has left
			context.AfterFunc(life, func() { _ = c.Close() })
		}
		return c, err
	}}
	DeferCleanup(func() error {
		net.DefaultResolver = original
		end()
		return server.Close()
	})
	var asked atomic.Int32
	go func() {
		for query := make([]byte, 1500); ; {
			size, from, err := server.ReadFrom(query)
			if err != nil {
				return
			}
			asked.Add(1)
			if reply := answerQuery(query[:size]); reply != nil {
				_, _ = server.WriteTo(reply, from)
			}
		}
	}()
	return &asked
}

func answerQuery(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || m.Questions[0].Name.String() == "silent.test." {
		return nil
	}
	m.Response, m.Authoritative, m.RecursionAvailable = true, true, true
	if q := m.Questions[0]; q.Name.String() != "many.test." {
		m.RCode = dnsmessage.RCodeNameError
	} else if q.Type == dnsmessage.TypeA {
		for _, last := range []byte{2, 1} {
			m.Answers = append(m.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
				Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, last}},
			})
		}
	}
	reply, _ := m.Pack()
	return reply
}

var _ = onBothNetworks("Dialling by name", func(n network) {
	var asked *atomic.Int32
	BeforeEach(func() { asked = serveNames() })

	It("says that an unknown name was not found", func() {
		n.run(func(ctx context.Context) {
			err := ErrOf(stream.Dial(ctx, "tcp", "unknown.test.:80"))
			Expect(err).To(And(BeAssignableToTypeOf(&net.OpError{}), MatchError(ContainSubstring("unknown.test"))))
			failure, _ := errors.AsType[*net.DNSError](err)
			Expect(failure).To(HaveField("IsNotFound", true))
		})
		if n.simulated {
			Expect(asked.Load()).To(BeZero(), "a simulation asks no real server")
		}
	})

	It("moves on from an address that refuses", func() {
		n.realOnly("a simulated host has one address for its name")
		n.run(func(ctx context.Context) {
			l := listen(ctx)
			Expect(MustKeep(stream.Dial(ctx, "tcp", "many.test.:"+portOf(l.Addr()))).RemoteAddr().String()).To(Equal(l.Addr().String()))
		})
	})

	It("lets other tasks run during a look-up, and gives that up when it is cancelled", func() {
		n.realOnly("a simulated look-up takes no time")
		n.run(func(ctx context.Context) {
			dialler := async.Go(ctx, func(ctx context.Context) (*stream.Conn, error) { return stream.Dial(ctx, "tcp", "silent.test.:80") })
			asyncspec.Eventually(ctx, asked.Load).ShouldNot(BeZero())
			dialler.Cancel()
			Expect(AwaitErr(ctx, dialler)).To(failWith("dial", context.Canceled))
			Expect(dialler.Cancelled()).To(BeTrue())
		})
	})

	It("does not queue behind CPU work", func() {
		pool, release := threadpool.New(1), make(chan struct{})
		defer pool.Close()
		n.run(func(ctx context.Context) {
			defer close(release)
			threadpool.Submit(ctx, nil, func(context.Context) (struct{}, error) { return <-release, nil })
			MustKeep(stream.Dial(ctx, "tcp", "localhost:"+portOf(listen(ctx).Addr())))
		}, async.WithThreadPool(pool))
	})
})

var _ = asyncspec.It("A dial that is cancelled after any number of steps gives a connection or leaves none", func(ctx context.Context) {
	l, _ := spawnServe(ctx, func(context.Context, net.Conn) error { return nil })
	before := baseline(ctx)
	for steps := range 40 {
		dialler := async.Go(ctx, func(ctx context.Context) (*stream.Conn, error) { return stream.Dial(ctx, "tcp", l.Addr().String()) })
		for range steps * steps {
			Expect(async.Yield(ctx)).To(Succeed())
		}
		dialler.Cancel()
		if c, err := dialler.Await(ctx); err == nil {
			Expect(c.Close()).To(Succeed())
		} else {
			Expect(err).To(failWith("dial", context.Canceled))
		}
	}
	asyncspec.Eventually(ctx, Descriptors).Should(BeNumerically("<=", before))
}, asyncspec.Real())
