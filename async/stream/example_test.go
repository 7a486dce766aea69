package stream_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
	"github.com/aio/aio/timeout"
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

// A Timeout bounds the dial, and also the calls on the connection, which take no ctx. This server never answers.
func ExampleDial() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		l, err := stream.Listen(ctx, "tcp", "localhost:7")
		if err != nil {
			return err
		}
		defer l.Close()
		return timeout.Do(ctx, 5*time.Second, func(ctx context.Context) error {
			c, err := stream.Dial(ctx, "tcp", "localhost:7")
			if err != nil {
				return err
			}
			defer c.Close()
			_, err = io.ReadAll(c)
			return err
		})
	}, async.WithLoop(sim.New()))
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output: true
}

func ExampleListenPacket() {
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		c, err := stream.ListenPacket(ctx, "udp", "localhost:53")
		if err != nil {
			return err
		}
		defer c.Close()
		if _, err := c.WriteTo([]byte("a note to myself"), c.LocalAddr()); err != nil {
			return err
		}
		buffer := make([]byte, 64<<10)
		n, from, err := c.ReadFrom(buffer)
		fmt.Printf("%s from %v\n", buffer[:n], from)
		return err
	}, async.WithLoop(sim.New())))
	// Output:
	// a note to myself from 127.0.0.1:53
	// <nil>
}

func ExampleTLSClient() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		plain, err := stream.Dial(ctx, "tcp", "example.com:443")
		if err != nil {
			return err
		}
		c, err := stream.TLSClient(ctx, plain, &tls.Config{ServerName: "example.com"}) // If this fails, it closes plain.
		if err != nil {
			return err
		}
		defer c.Close()
		fmt.Println(tls.VersionName(c.ConnectionState().Version))
		return nil
	})
	fmt.Println(err)
}

func ExampleWrapReader() {
	var input io.Reader = strings.NewReader("one\ntwo\n") // It could be os.Stdin.
	fmt.Println(async.Run(context.Background(), func(context.Context) error {
		lines := bufio.NewScanner(stream.WrapReader(input))
		for lines.Scan() {
			fmt.Println(lines.Text())
		}
		return lines.Err()
	}))
	// Output:
	// one
	// two
	// <nil>
}
