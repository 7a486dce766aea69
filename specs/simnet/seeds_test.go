package simnet_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"math/big"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
)

var tlsSeeds = flag.Uint64("tls-seeds", 10, "how many seeds each TLS program is replayed for")

// verdict is a test that keeps its failure.
type verdict struct{ failure string }

func (*verdict) Helper()                             {}
func (*verdict) Logf(string, ...any)                 {}
func (v *verdict) Failed() bool                      { return v.failure != "" }
func (v *verdict) Fatalf(format string, args ...any) { v.failure = fmt.Sprintf(format, args...) }

// chatter has clients talk to an echo server that crashes, and returns all that they saw, and when.
func chatter(seed uint64, server, client *tls.Config) string {
	var trace strings.Builder
	seeded(seed, func(ctx context.Context) {
		note := func(v ...any) { fmt.Fprintln(&trace, async.Now(ctx).Nanosecond(), v) }
		hub := newMachine(ctx, "hub")
		l := hub.listen(":7")
		hub.Spawn(func(ctx context.Context) error {
			return stream.Serve(ctx, l, func(ctx context.Context, c net.Conn) (err error) {
				if server != nil {
					c = must(stream.TLSServer(ctx, c, server))
				}
				note(io.Copy(c, c))
				return nil
			})
		})
		for i := range 8 {
			h := simnet.NewHost(ctx, fmt.Sprint("client-", i))
			jitter := simnet.Link{MaxDelay: time.Duration(i%2) * 3 * ms}
			h.SetLink(hub.Host, jitter)
			hub.SetLink(h, jitter)
			h.Spawn(func(ctx context.Context) error {
				var c net.Conn = must(stream.Dial(ctx, "tcp", "hub:7"))
				if client != nil {
					c = must(stream.TLSClient(ctx, c, client))
				}
				write(c, "a message of some length")
				for err := error(nil); err == nil; {
					var text string
					text, err = read(c)
					note(c.LocalAddr(), text, err)
				}
				return nil
			})
		}
		Expect(async.Sleep(ctx, 100*ms)).To(Succeed())
		hub.Crash()
		Expect(async.Sleep(ctx, ms)).To(Succeed()) // closing the loop ends those whom the reset has not reached
	})
	return trace.String()
}

func configs(key crypto.Signer) (server, client *tls.Config) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"hub"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}},
		&tls.Config{RootCAs: roots, ServerName: "hub"}
}

var _ = Describe("A seed", func() {
	It("gives one trace, through a crash and the closing of the loop, and another seed another", func() {
		traces := map[string]bool{}
		for seed := range uint64(20) {
			trace := chatter(seed, nil, nil)
			Expect(trace).To(ContainSubstring("reset"))
			for range 4 {
				Expect(chatter(seed, nil, nil)).To(Equal(trace))
			}
			traces[trace] = true
		}
		Expect(traces).To(HaveLen(20))
	})

	It("replays TLS with an Ed25519 key, whose signatures have one length", func() {
		server, client := configs(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		for seed := range *tlsSeeds {
			trace := chatter(seed, server, client)
			Expect(strings.Count(trace, "a message of some length")).To(Equal(8))
			Expect(chatter(seed, server, client)).To(Equal(trace), "seed %d", seed)
		}
	})

	It("carries TLS with an ECDSA key, whose signatures do not", func() {
		server, client := configs(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
		replayed := 0
		for seed := range *tlsSeeds {
			trace := chatter(seed, server, client)
			Expect(strings.Count(trace, "a message of some length")).To(Equal(8))
			if chatter(seed, server, client) == trace {
				replayed++
			}
		}
		AddReportEntry("seeds that replayed", replayed, ReportEntryVisibilityFailureOrVerbose)
	})

	It("splits a write anywhere from its header to its terminator, and joins two", func() {
		firstReads := map[int]bool{}
		for seed := range uint64(400) {
			seeded(seed, func(ctx context.Context) {
				p := newPair(ctx)
				write(p.client, strings.Repeat("x", 100))
				write(p.client, strings.Repeat("y", 100))
				firstReads[len(must(read(p.server)))] = true
			})
		}
		Expect(firstReads).To(And(HaveKey(1), HaveKey(3), HaveKey(53), HaveKey(99), HaveKey(100), HaveKey(200)))
	})

	It("lets one connection's bytes overtake another's, in no virtual time", func() {
		orders := map[string]bool{}
		everySeed(func(ctx context.Context) {
			p, order := newPair(ctx), ""
			for _, c := range []net.Conn{p.server, p.client} {
				async.Spawn(ctx, func(context.Context) error {
					text := must(read(c))
					order += text
					return nil
				})
			}
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Nanosecond) })
			elapsed := stopwatch(ctx)
			write(p.client, "1")
			write(p.server, "2")
			other := must(p.a.dial("b:80"))
			write(other, "3")
			must(read(must(p.listener.Accept())))
			Expect(elapsed()).To(BeZero())
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			orders[order] = true
		})
		Expect(orders).To(Equal(map[string]bool{"12": true, "21": true}))
	})

	It("that splits a message is reported with the connection's name", func() {
		GinkgoT().Setenv("AIO_SEED", "")
		var v verdict
		asynctest.Explore(&v, 200, func(ctx context.Context) error {
			p := newPair(ctx)
			write(p.client, "one message")
			if got := must(read(p.server)); got != "one message" {
				return fmt.Errorf("read %q", got)
			}
			return nil
		})
		Expect(v.failure).To(ContainSubstring("a:32768 -> b:80"))
		AddReportEntry("report", v.failure, ReportEntryVisibilityFailureOrVerbose)
	})
})
