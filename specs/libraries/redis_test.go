package libraries_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// readCommand reads an array of bulk strings.
func readCommand(r *bufio.Reader) ([]string, error) {
	var count int
	if _, err := fmt.Fscanf(r, "*%d\n", &count); err != nil {
		return nil, err
	}
	words := make([]string, count)
	for i := range words {
		var size int
		if _, err := fmt.Fscanf(r, "$%d\n", &size); err != nil {
			return nil, err
		}
		word := make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(r, word); err != nil {
			return nil, err
		}
		words[i] = string(word[:size])
	}
	return words, nil
}

// serveCounters is a Redis server made of tasks, which knows INCR alone. It returns its address.
func serveCounters(ctx context.Context) string {
	counters := map[string]int{}
	l := Must(stream.Listen(ctx, "tcp", ":6379"))
	async.Spawn(ctx, func(ctx context.Context) error {
		return stream.Serve(ctx, l, func(_ context.Context, c net.Conn) error {
			for r := bufio.NewReader(c); ; {
				words, err := readCommand(r)
				switch {
				case err != nil:
					return nil //nolint:nilerr // The client has gone.
				case strings.EqualFold(words[0], "incr"):
					counters[words[1]]++
					fmt.Fprintf(c, ":%d\r\n", counters[words[1]])
				default:
					fmt.Fprintf(c, "-ERR unknown command\r\n")
				}
			}
		})
	})
	return l.Addr().String()
}

// dialRedis takes an IP address or localhost, since NewClient looks any name up on the real resolver.
func dialRedis(ctx context.Context, address string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: address, Dialer: gonet.NewDialer(ctx).DialContext, PoolSize: 2, MaxRetries: -1})
}

func redisWorkload(ctx context.Context, j *journal) {
	client, server := twoMachines(ctx)
	db := dialRedis(client.Ctx, serveCounters(server.Ctx))
	defer OffLoop(ctx, func() { _ = db.Close() })
	concurrently(ctx, func(name string) { j.add(name, Must(db.Incr(ctx, "hits").Result())) })
	OffLoop(ctx, func() { Expect(db.Incr(ctx, "hits").Result()).To(BeEquivalentTo(10)) })
}

var _ = Describe("go-redis, against a server made of tasks", func() {
	It("shares two connections among three clients, in run after run, although it keeps timers in a sync.Pool", workload(redisWorkload).spec())

	It("reaches localhost, which it also looks up on the real resolver", InBubbles(func(ctx context.Context) {
		serveCounters(ctx)
		OffLoop(ctx, func() {
			db := dialRedis(ctx, "localhost:6379")
			defer db.Close()
			Expect(db.Incr(ctx, "hits").Result()).To(BeEquivalentTo(1))
		})
	}))

	It("times a command out across a partition", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		db := dialRedis(client.Ctx, serveCounters(server.Ctx))
		OffLoop(ctx, func() { Must(db.Incr(ctx, "hits").Result()) })
		LinkBoth(client, server, down)
		OffLoop(ctx, func() {
			defer db.Close()
			start := time.Now()
			Expect(db.Incr(ctx, "hits").Err()).To(MatchError(os.ErrDeadlineExceeded))
			Expect(time.Since(start)).To(BeNumerically("~", db.Options().ReadTimeout, 100*time.Millisecond))
		})
	}))
})
