package main

import (
	"context"
	"errors"
	"flag"
	"slices"
	"syscall"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/examples/raftkv/internal/node"
)

var (
	seeds = flag.Int("seeds", 50, "how many seeds to explore")
	bug   = flag.String("bug", "", "plant a bug: stale-read or no-sync")
)

func TestClusterIsLinearizable(t *testing.T) {
	if !slices.Contains([]node.Bug{"", node.StaleRead, node.NoSync}, node.Bug(*bug)) {
		t.Fatalf("-bug is %q; pass stale-read or no-sync", *bug)
	}
	explore(t, t, node.Bug(*bug))
}

// explore runs a cluster with a client at each node, under every kind of fault, and tells reporter of a failure.
func explore(t *testing.T, reporter asynctest.TB, bug node.Bug) {
	asynctest.Explore(reporter, *seeds, func(ctx context.Context) error {
		cryptotest.SetGlobalRandom(t, async.Rand(ctx).Uint64()) // Raft draws its election timeouts from crypto/rand.
		var seen history
		hosts := []*simnet.Host{simnet.NewHost(ctx, "n1"), simnet.NewHost(ctx, "n2"), simnet.NewHost(ctx, "n3")}
		boot := func(h *simnet.Host) {
			id := uint64(slices.Index(hosts, h) + 1)
			cfg := node.Config{ID: id, Cluster: []string{"n1:7000", "n2:7000", "n3:7000"}, Folder: "/data", Bug: bug}
			h.Spawn(func(ctx context.Context) error {
				for ctx.Err() == nil { // A disk error stops the node, which then starts again.
					err := node.Run(ctx, cfg, seen.client)
					if !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC) {
						return err
					}
				}
				return ctx.Err()
			})
		}
		if err := simnet.Chaos(ctx, 5*time.Second, 500*time.Millisecond, boot, hosts...); err != nil {
			return err
		}
		return seen.check(ctx)
	}, asynctest.MaxDelay(20*time.Millisecond), asynctest.DiskFaults(), asynctest.CheckReplay())
}
