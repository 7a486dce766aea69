// Election runs five nodes on loopback, which elect a leader by majority votes and terms. Each leader is restarted after
// a while, so there is always a next election. Ctrl-C stops it.
//
//	go run ./examples/election
//
// The specs beside this file run the same nodes on a simulated network, under partitions, crashes and pauses. The flag
// -forget-vote plants a mistake that is next to impossible to meet here, and that the specs find in seconds:
//
//	go test ./examples/election -forget-vote
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/examples/election/internal/node"
)

const clusterSize = 5

var (
	reign      = flag.Duration("reign", 2*time.Second, "how long a node leads before it is restarted")
	forgetVote = flag.Bool("forget-vote", false, "plant a mistake: a node forgets its vote when it restarts")
)

func main() {
	flag.Parse()
	if *reign <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "election: -reign must be positive, and there are no arguments")
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := async.Run(ctx, runCluster)
	stop()
	if err != nil && err != context.Canceled { //nolint:errorlint // errors.Is would also hide a failure that is joined with it.
		fmt.Fprintln(os.Stderr, "election:", err)
		os.Exit(1)
	}
}

func runCluster(ctx context.Context) error {
	var listeners []*stream.Listener
	var cluster []string
	for id := range clusterSize {
		l, err := stream.Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		listeners, cluster = append(listeners, l), append(cluster, l.Addr().String())
		fmt.Printf("node %d listens on %v\n", id, l.Addr())
	}
	return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for id, l := range listeners {
			cfg := node.Config{ID: id, Cluster: cluster, Disk: new(node.Disk), ForgetVote: *forgetVote}
			g.Spawn(func(ctx context.Context) error { return supervise(ctx, l, cfg) })
		}
		return nil
	})
}

// supervise runs a node, and starts it again on the same address each time it has led.
func supervise(ctx context.Context, l *stream.Listener, cfg node.Config) error {
	for {
		err := runUntilLed(ctx, l, cfg)
		if err != nil {
			return err
		}
		fmt.Printf("node %d restarts\n", cfg.ID)
		l, err = stream.Listen(ctx, "tcp", cfg.Cluster[cfg.ID])
		if err != nil {
			return err
		}
	}
}

func runUntilLed(ctx context.Context, l *stream.Listener, cfg node.Config) error {
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		cfg.OnLead = func(term uint64) {
			fmt.Printf("node %d leads term %d\n", cfg.ID, term)
			g.Spawn(func(ctx context.Context) error {
				if err := async.Sleep(ctx, *reign); err != nil {
					return err
				}
				g.Cancel()
				return nil
			})
		}
		return node.Run(ctx, l, cfg)
	})
}
