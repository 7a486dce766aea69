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
