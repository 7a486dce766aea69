package stream_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

func ExampleServe() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		l, err := stream.Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		async.Spawn(ctx, func(ctx context.Context) error {
			return stream.Serve(ctx, l, func(_ context.Context, c net.Conn) error {
				_, err := io.WriteString(c, "hello\n")
				return err
			})
		})
		c, err := stream.Dial(ctx, "tcp", l.Addr().String())
		if err != nil {
			return err
		}
		defer c.Close()
		line, err := bufio.NewReader(c).ReadString('\n')
		fmt.Print(line)
		return err
	}))
	// Output:
	// hello
	// <nil>
}
