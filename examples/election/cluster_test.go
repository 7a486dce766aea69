package main

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/examples/election/internal/node"
)

// cluster is the nodes that main runs, each on a simulated host.
type cluster struct {
	hosts     []*simnet.Host
	configs   []node.Config
	running   []*async.Task[struct{}]
	leaders   map[uint64]int // by term
	latest    uint64         // the last term that had a leader
	violation error
}

func startCluster(ctx context.Context, forgetVote bool) *cluster {
	c := &cluster{leaders: map[uint64]int{}, running: make([]*async.Task[struct{}], clusterSize)}
	addresses := make([]string, clusterSize)
	for id := range addresses {
		name := fmt.Sprint("node-", id)
		addresses[id] = name + ":7000"
		c.hosts = append(c.hosts, simnet.NewHost(ctx, name))
		c.configs = append(c.configs, node.Config{
			ID: id, Cluster: addresses, Disk: new(node.Disk), ForgetVote: forgetVote,
			OnLead: func(term uint64) { c.elected(id, term) },
		})
		c.start(id)
	}
	c.heal()
	return c
}

func (c *cluster) elected(id int, term uint64) {
	if other, taken := c.leaders[term]; taken && c.violation == nil {
		c.violation = fmt.Errorf("term %d has two leaders: node %d and node %d", term, other, id)
	}
	c.leaders[term], c.latest = id, max(c.latest, term)
}

func (c *cluster) start(id int) {
	c.running[id] = c.hosts[id].Spawn(func(ctx context.Context) error {
		l, err := stream.Listen(ctx, "tcp", ":7000")
		if err != nil {
			return err
		}
		return node.Run(ctx, l, c.configs[id])
	})
}

// restart waits for the crashed node's tasks to end, so that they do not share the disk with the new ones.
func (c *cluster) restart(ctx context.Context, id int) error {
	c.hosts[id].Crash()
	_, _, err := async.Wait(ctx, async.AllCompleted, c.running[id])
	c.start(id)
	return err
}

// connect sets every link, and takes down those for which cut says so.
func (c *cluster) connect(maxDelay time.Duration, cut func(from, to int) bool) {
	for from, host := range c.hosts {
		for to, other := range c.hosts {
			host.SetLink(other, simnet.Link{MinDelay: time.Millisecond, MaxDelay: maxDelay, Down: cut(from, to)})
		}
	}
}

func (c *cluster) heal() { c.connect(5*time.Millisecond, func(int, int) bool { return false }) }

// disturb does random harm for d, or until a term has two leaders. It knows nothing of the protocol.
func (c *cluster) disturb(ctx context.Context, d time.Duration) error {
	random := async.Rand(ctx)
	for end := async.Now(ctx).Add(d); async.Now(ctx).Before(end) && c.violation == nil; {
		maxDelay := time.Duration(1+random.IntN(30)) * time.Millisecond
		switch random.IntN(20) {
		case 0:
			c.heal()
		case 1: // links fail at random, each direction by itself
			c.connect(maxDelay, func(int, int) bool { return random.IntN(4) == 0 })
		case 2, 3: // two pairs cannot reach each other, and the fifth node reaches both
			place := random.Perm(clusterSize)
			c.connect(maxDelay, func(from, to int) bool { return (place[from]-2)*(place[to]-2) < 0 })
		default:
			if err := c.restart(ctx, random.IntN(clusterSize)); err != nil {
				return err
			}
		}
		if err := async.Sleep(ctx, time.Duration(random.IntN(100))*time.Millisecond); err != nil {
			return err
		}
	}
	return c.violation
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
