package libraries_test

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestLibraries(t *testing.T) { Suite(t, "Libraries") }

var _ = CheckLeaks()

var (
	lan  = simnet.Link{MinDelay: time.Millisecond, MaxDelay: 5 * time.Millisecond}
	down = simnet.Link{Down: true}
)

// twoMachines returns the hosts "client" and "server", a few milliseconds apart.
func twoMachines(ctx context.Context) (client, server Machine) {
	client, server = NewMachine(ctx, "client"), NewMachine(ctx, "server")
	LinkBoth(client, server, lan)
	return client, server
}

// certificate is for the host "server". An Ed25519 signature always has the same length, and so has each handshake.
func certificate() tls.Certificate {
	return SelfSigned(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "server")
}

// concurrently has three clients make three calls each. A client is a task, and each call a goroutine. The name of a
// call is the client's number, a dot and its own number.
func concurrently(ctx context.Context, call func(name string)) {
	Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for client := range 3 {
			g.Spawn(Infallible(func(ctx context.Context) {
				for n := range 3 {
					OffLoop(ctx, func() { call(fmt.Sprintf("%d.%d", client, n)) })
				}
			}))
		}
		return nil
	})).To(Succeed())
}

// journal is the results of calls, each with its time. Any goroutine may add to it.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(what ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, fmt.Sprintln(time.Now().UnixNano(), what))
}

// workload is a library's concurrent clients at work. It checks their results, and is what replay is measured on.
type workload func(context.Context, *journal)

func (w workload) spec() func() {
	return InBubbles(func(ctx context.Context) { w(ctx, new(journal)) })
}
