package gonet_test

import (
	"context"
	"fmt"
	"io"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
)

// A server and a client that block, as a library's do. The same code runs on the simulated network under asynctest.Goroutines.
func Example() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		l, err := gonet.Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		go func() {
			if c, err := l.Accept(); err == nil {
				defer c.Close()
				fmt.Fprint(c, "hello")
			}
		}()

		dialer := gonet.NewDialer(ctx) // A library would be given dialer.DialContext.
		greeting, err := async.ToGoroutine(ctx, func(ctx context.Context) ([]byte, error) {
			c, err := dialer.DialContext(ctx, "tcp", l.Addr().String())
			if err != nil {
				return nil, err
			}
			defer c.Close()
			return io.ReadAll(c)
		})
		fmt.Println(string(greeting))
		return err
	})
	fmt.Println(err)
	// Output:
	// hello
	// <nil>
}
