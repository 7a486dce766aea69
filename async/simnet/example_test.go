package simnet_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
)

func Example() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		client, server := simnet.NewHost(ctx, "client"), simnet.NewHost(ctx, "server")
		slow := simnet.Link{MinDelay: time.Second, MaxDelay: time.Second}
		client.SetLink(server, slow)
		server.SetLink(client, slow)
		server.Spawn(func(ctx context.Context) error {
			_, err := stream.Listen(ctx, "tcp", ":80")
			return err
		})
		_, err := client.Spawn(func(ctx context.Context) error {
			began := async.Now(ctx)
			_, err := stream.Dial(ctx, "tcp", "server:80")
			fmt.Println("connected after", async.Now(ctx).Sub(began))
			return err
		}).Await(ctx)
		return err
	}, async.WithLoop(sim.New())))
	// Output:
	// connected after 2s
	// <nil>
}

func ExampleHost_Crash() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		host := simnet.NewHost(ctx, "n1")
		node := func(ctx context.Context) error {
			fmt.Println("up")
			defer fmt.Println("down")
			return async.Sleep(ctx, time.Hour)
		}
		first := host.Spawn(node)
		if err := async.Sleep(ctx, time.Minute); err != nil {
			return err
		}
		host.Crash()
		_, err := first.Await(ctx)
		fmt.Println(err)
		_, err = host.Spawn(node).Await(ctx)
		return err
	}, async.WithLoop(sim.New())))
	// Output:
	// up
	// down
	// context canceled
	// up
	// down
	// <nil>
}

func ExamplePartition() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		client, server := simnet.NewHost(ctx, "client"), simnet.NewHost(ctx, "server")
		server.Spawn(func(ctx context.Context) error {
			_, err := stream.Listen(ctx, "tcp", ":80")
			return err
		})
		heal := simnet.Partition([]*simnet.Host{client}, []*simnet.Host{server})
		async.RunningLoop(ctx).CallLater(time.Minute, heal)
		_, err := client.Spawn(func(ctx context.Context) error {
			_, err := stream.Dial(ctx, "tcp", "server:80")
			fmt.Println("connected at", async.Now(ctx).Format(time.TimeOnly))
			return err
		}).Await(ctx)
		return err
	}, async.WithLoop(sim.New())))
	// Output:
	// connected at 00:01:00
	// <nil>
}

// Without a seed Chaos does no harm, so run it under asynctest.Explore.
func ExampleChaos() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		boots := 0
		boot := func(h *simnet.Host) {
			boots++
			h.Spawn(func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })
		}
		err := simnet.Chaos(ctx, time.Minute, time.Second, boot, simnet.NewHost(ctx, "n1"), simnet.NewHost(ctx, "n2"))
		fmt.Println(boots, "boots")
		return err
	}, async.WithLoop(sim.New())))
	// Output:
	// 2 boots
	// <nil>
}
