package libraries_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// streamLayer is raft.StreamLayer on gonet.
type streamLayer struct {
	net.Listener
	dialer *gonet.Dialer
}

func (s streamLayer) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.dialer.DialContext(ctx, "tcp", string(address))
}

// commands is a raft.FSM that lists what it has been given.
type commands struct {
	mu      sync.Mutex
	applied []string
}

func (c *commands) Apply(entry *raft.Log) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.applied = append(c.applied, string(entry.Data))
	return nil
}

func (c *commands) all() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.applied)
}

func (*commands) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (*commands) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }

type member struct {
	Machine
	raft  *raft.Raft
	state *commands
}

type cluster []*member

func newCluster(ctx context.Context) (c cluster) {
	var members raft.Configuration
	var layers []streamLayer
	for i := range 3 {
		name := fmt.Sprint("node", i)
		m := &member{Machine: NewMachine(ctx, name), state: new(commands)}
		layer := streamLayer{Must(gonet.Listen(m.Ctx, "tcp", ":7000")), gonet.NewDialer(m.Ctx)}
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(layer.Addr().String())})
		c.link(m, lan)
		c, layers = append(c, m), append(layers, layer)
	}
	for i, m := range c {
		config, store, snapshots := raft.DefaultConfig(), raft.NewInmemStore(), raft.NewInmemSnapshotStore()
		config.LocalID, config.LogOutput = members.Servers[i].ID, io.Discard
		transport := raft.NewNetworkTransport(layers[i], 3, 10*time.Second, io.Discard)
		Expect(raft.BootstrapCluster(config, store, store, snapshots, transport, members)).To(Succeed())
		m.raft = Must(raft.NewRaft(config, m.state, store, store, snapshots, transport))
		context.AfterFunc(m.Ctx, func() { _ = m.raft.Shutdown().Error() })
	}
	return c
}

func (c cluster) without(m *member) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(other *member) bool { return other == m })
}

// link sets the links between m and the other members.
func (c cluster) link(m *member, l simnet.Link) {
	for _, other := range c.without(m) {
		LinkBoth(m.Machine, other.Machine, l)
	}
}

// within suspends the task until holds reports true, and fails the spec if that takes more than a minute.
func within(ctx context.Context, what string, holds func() bool) {
	GinkgoHelper()
	for start := time.Now(); !holds(); {
		Expect(time.Since(start)).To(BeNumerically("<", time.Minute), what)
		Expect(async.Sleep(ctx, 100*time.Millisecond)).To(Succeed())
	}
}

func (c cluster) awaitLeader(ctx context.Context) *member {
	GinkgoHelper()
	leads := func(m *member) bool { return m.raft.State() == raft.Leader }
	leader := -1
	within(ctx, "a leader is elected", func() bool {
		leader = slices.IndexFunc(c, leads)
		return leader >= 0
	})
	return c[leader]
}

func (m *member) apply(command string) error { return m.raft.Apply([]byte(command), 0).Error() }

func raftWorkload(ctx context.Context, j *journal) {
	leader := newCluster(ctx).awaitLeader(ctx)
	concurrently(ctx, func(name string) {
		Expect(leader.apply(name)).To(Succeed())
		j.add(name)
	})
	Expect(leader.state.all()).To(HaveLen(9))
}

var _ = Describe("hashicorp/raft", func() {
	It("commits the commands of concurrent clients", workload(raftWorkload).spec())

	It("elects another leader when a partition takes one away, and drops what that could not commit", InBubbles(func(ctx context.Context) {
		c := newCluster(ctx)
		old := c.awaitLeader(ctx)
		OffLoop(ctx, func() { Expect(old.apply("before")).To(Succeed()) })
		c.link(old, down)
		OffLoop(ctx, func() { Expect(old.apply("cut off")).To(MatchError(raft.ErrLeadershipLost)) })
		next := c.without(old).awaitLeader(ctx)
		OffLoop(ctx, func() { Expect(next.apply("after")).To(Succeed()) })
		c.link(old, lan)
		for _, m := range c {
			within(ctx, "every member has both commands", func() bool { return len(m.state.all()) >= 2 })
			Expect(m.state.all()).To(Equal([]string{"before", "after"}))
		}
	}))
})
