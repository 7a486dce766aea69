package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/examples/election/internal/node"
)

// faultInterval is well below the election timeout, so that faults also fall in the middle of an election.
const faultInterval = 50 * time.Millisecond

// cluster is the nodes that main runs, each on a simulated host.
type cluster struct {
	hosts     []*simnet.Host
	configs   []node.Config
	leaders   map[uint64]int // by term
	latest    uint64         // the last term that had a leader
	violation error
	stop      func() // ends the faults, so that a report's last steps are those of the violation
}

func newCluster(ctx context.Context, forgetVote bool) *cluster {
	c := &cluster{leaders: map[uint64]int{}, stop: func() {}}
	addresses := make([]string, clusterSize)
	for id := range addresses {
		name := fmt.Sprint("node-", id)
		addresses[id] = name + ":7000"
		c.hosts = append(c.hosts, simnet.NewHost(ctx, name))
		c.configs = append(c.configs, node.Config{
			ID: id, Cluster: addresses, Disk: new(node.Disk), ForgetVote: forgetVote,
			OnLead: func(term uint64) { c.elected(id, term) },
		})
	}
	for _, from := range c.hosts {
		for _, to := range c.hosts {
			from.SetLink(to, simnet.Link{MinDelay: time.Millisecond, MaxDelay: 30 * time.Millisecond})
		}
	}
	return c
}

func startCluster(ctx context.Context) *cluster {
	c := newCluster(ctx, false)
	for _, h := range c.hosts {
		c.boot(h)
	}
	return c
}

func (c *cluster) elected(id int, term uint64) {
	if other, taken := c.leaders[term]; taken && c.violation == nil {
		c.violation = fmt.Errorf("term %d has two leaders: node %d and node %d", term, other, id)
		c.stop()
	}
	c.leaders[term], c.latest = id, max(c.latest, term)
}

// boot starts a host's node, with the disk that it had.
func (c *cluster) boot(h *simnet.Host) {
	cfg := c.configs[slices.Index(c.hosts, h)]
	h.Spawn(func(ctx context.Context) error {
		l, err := stream.Listen(ctx, "tcp", ":7000")
		if err != nil {
			return err
		}
		return node.Run(ctx, l, cfg)
	})
}

// disturb boots the nodes, and for d lets the seed crash, pause and partition them. It knows nothing of the protocol.
func (c *cluster) disturb(ctx context.Context, d, interval time.Duration) error {
	err := async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		c.stop = g.Cancel
		return simnet.Chaos(ctx, d, interval, c.boot, c.hosts...)
	})
	return cmp.Or(c.violation, err)
}

// settled returns an error unless every node is in one term, which has a leader.
func (c *cluster) settled() error {
	for _, cfg := range c.configs {
		if c.latest == 0 || cfg.Disk.Term != c.latest {
			return fmt.Errorf("node %d is in term %d, and the last with a leader is %d", cfg.ID, cfg.Disk.Term, c.latest)
		}
	}
	return c.violation
}
