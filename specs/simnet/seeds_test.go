package simnet_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var tlsSeeds = flag.Uint64("tls-seeds", 10, "how many seeds each TLS program is replayed for")

// chatter has clients talk to an echo server that crashes, and returns all that they saw, and when.
func chatter(seed uint64, server, client *tls.Config) string {
	var trace strings.Builder
	Seeded(seed, func(ctx context.Context) {
		note := func(v ...any) { fmt.Fprintln(&trace, async.Now(ctx).Nanosecond(), v) }
		hub := newMachine(ctx, "hub")
		l := hub.listen(":7")
		hub.Spawn(func(ctx context.Context) error {
			return stream.Serve(ctx, l, func(ctx context.Context, c net.Conn) (err error) {
				if server != nil {
					c = Must(stream.TLSServer(ctx, c, server))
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
				var c net.Conn = Must(stream.Dial(ctx, "tcp", "hub:7"))
				if client != nil {
					c = Must(stream.TLSClient(ctx, c, client))
				}
				WriteText(c, "a message of some length")
				for err := error(nil); err == nil; {
					var text string
					text, err = readSome(c)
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

// sizedSigner signs again until a signature has the given size. A P-256 signature nearly always has 70 to 72 bytes, and
// a spec that left the size to chance could pass or fail by chance.
type sizedSigner struct {
	crypto.Signer
	size int
}

func (s *sizedSigner) Sign(random io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	for {
		signature, err := s.Signer.Sign(random, digest, opts)
		if err != nil || len(signature) == s.size {
			return signature, err
		}
	}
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
		cert := SelfSigned(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "hub")
		server, client := ServerTLS(cert), ClientTLS(cert)
		for seed := range *tlsSeeds {
			trace := chatter(seed, server, client)
			Expect(strings.Count(trace, "a message of some length")).To(Equal(8))
			Expect(chatter(seed, server, client)).To(Equal(trace), "seed %d", seed)
		}
	})

	It("replays TLS with an ECDSA key, although its signatures are shorter in one run than in the other", func() {
		key := &sizedSigner{Signer: Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), size: 71}
		cert := SelfSigned(key, "hub")
		server, client := ServerTLS(cert), ClientTLS(cert)
		var replayed uint64
		for seed := range *tlsSeeds {
			key.size = 70
			trace := chatter(seed, server, client)
			Expect(strings.Count(trace, "a message of some length")).To(Equal(8))
			key.size = 72
			if chatter(seed, server, client) == trace {
				replayed++
			}
		}
		Expect(replayed).To(Equal(*tlsSeeds), "seeds that replayed")
	})

	It("splits a write anywhere from its header to its terminator, and joins two", func() {
		firstReads := map[int]bool{}
		for seed := range uint64(400) {
			Seeded(seed, func(ctx context.Context) {
				p := newPair(ctx)
				WriteText(p.client, strings.Repeat("x", 100))
				WriteText(p.client, strings.Repeat("y", 100))
				firstReads[len(Must(readSome(p.server)))] = true
			})
		}
		Expect(firstReads).To(And(HaveKey(1), HaveKey(3), HaveKey(53), HaveKey(99), HaveKey(100), HaveKey(200)))
	})

	It("lets one connection's bytes overtake another's, in no virtual time", func() {
		orders := map[string]bool{}
		EverySeed(func(ctx context.Context) {
			p, order := newPair(ctx), ""
			for _, c := range []net.Conn{p.server, p.client} {
				async.Spawn(ctx, func(context.Context) error {
					text := Must(readSome(c))
					order += text
					return nil
				})
			}
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Nanosecond) })
			elapsed := Stopwatch(ctx)
			WriteText(p.client, "1")
			WriteText(p.server, "2")
			other := Must(p.a.dial("b:80"))
			WriteText(other, "3")
			Must(readSome(Must(p.listener.Accept())))
			Expect(elapsed()).To(BeZero())
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			orders[order] = true
		})
		Expect(orders).To(Equal(map[string]bool{"12": true, "21": true}))
	})

	It("that splits a message is reported with the connection's name", func() {
		GinkgoT().Setenv("AIO_SEED", "")
		t := RecordExplore(200, func(ctx context.Context) error {
			p := newPair(ctx)
			WriteText(p.client, "one message")
			if got := Must(readSome(p.server)); got != "one message" {
				return fmt.Errorf("read %q", got)
			}
			return nil
		})
		Expect(t.Fatal).To(ContainSubstring("a:32768 -> b:80"))
		AddReportEntry("report", t.Fatal, ReportEntryVisibilityFailureOrVerbose)
	})
})
