//go:build planted

// Package service calls popular libraries in tasks. Each line that aiovet must report says what its message names.
package service

import (
	"context"
	"log/slog"

	"github.com/go-chi/chi/v5"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/aio/aio/async"
	"github.com/aio/aio/specs/vet/libraries/healthpb"
)

func postgres(ctx context.Context) error {
	conn, _ := pgx.Connect(ctx, "") // want pgx.Connect
	conn.Exec(ctx, "")              // want pgx.Conn.Exec
	conn.QueryRow(ctx, "")          // want pgx.Conn.QueryRow

	config, _ := pgxpool.ParseConfig("")
	pool, _ := pgxpool.NewWithConfig(ctx, config)
	pool.Ping(ctx)                 // want pgxpool.Pool.Ping
	pool.Exec(ctx, "")             // want pgxpool.Pool.Exec
	rows, _ := pool.Query(ctx, "") // want pgxpool.Pool.Query
	rows.FieldDescriptions()
	tx, _ := pool.Begin(ctx) // want pgxpool.Pool.Begin
	tx.Exec(ctx, "")         // want pgx.Tx.Exec
	tx.Commit(ctx)           // want pgx.Tx.Commit
	pool.Stat()
	new(pgx.Batch).Queue("")
	return nil
}

// Commands may be set by any package.
var Commands redis.Cmdable

func queueOn(ctx context.Context, c redis.Cmdable) { c.Incr(ctx, "") }

func cache(ctx context.Context) error {
	client := redis.NewClient(&redis.Options{})
	reply := client.Get(ctx, "") // want redis.Client.Get
	reply.Result()
	redis.UniversalClient(client).Set(ctx, "", 0, 0) // want redis.UniversalClient.Set

	pipeline := client.Pipeline()
	pipeline.Incr(ctx, "")
	pipeline.Exec(ctx) // want redis.Pipeliner.Exec
	redis.NewStringCmd(ctx)
	Commands.Get(ctx, "") // want redis.Cmdable.Get
	Commands.Pipeline()
	queueOn(ctx, pipeline)

	var subscription *redis.PubSub
	subscription.ReceiveMessage(ctx) // want redis.PubSub.ReceiveMessage
	subscription.Channel()
	return nil
}

func rpc(ctx context.Context) error {
	conn, _ := grpc.NewClient("")
	defer conn.Close()
	healthpb.NewHealthClient(conn).Check(ctx, nil) // want healthpb.HealthClient.Check
	client := grpc_health_v1.NewHealthClient(conn)
	client.Check(ctx, nil)               // want grpc_health_v1.HealthClient.Check
	updates, _ := client.Watch(ctx, nil) // want grpc_health_v1.HealthClient.Watch
	updates.Recv()                       // want Recv

	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, nil)
	server.Serve(nil) // want grpc.Server.Serve
	return nil
}

func concurrency(ctx context.Context) error {
	group, _ := errgroup.WithContext(ctx)
	group.Go(func() error { return nil })
	group.Wait() // want errgroup.Group.Wait blocks the loop; use async.WithGroup

	permits := semaphore.NewWeighted(1)
	permits.Acquire(ctx, 1) // want semaphore.Weighted.Acquire blocks the loop; use lock.Semaphore
	permits.TryAcquire(1)
	permits.Release(1)

	limiter := rate.NewLimiter(1, 1)
	limiter.Wait(ctx) // want rate.Limiter.Wait blocks the loop; use Reserve and async.Sleep
	limiter.Allow()
	limiter.Reserve()

	var flights singleflight.Group
	flights.Do("", nil) // want singleflight.Group.Do blocks the loop; use DoChan and async.Recv
	flights.DoChan("", nil)
	return nil
}

func telemetry(ctx context.Context) error {
	slog.InfoContext(ctx, "")
	zap.L().Info("")
	zap.S().Errorw("")

	ctx, span := otel.Tracer("").Start(ctx, "")
	defer span.End()
	trace.SpanFromContext(ctx).AddEvent("")
	counter, _ := otel.Meter("").Int64Counter("")
	counter.Add(ctx, 1)
	otel.GetTextMapPropagator().Inject(ctx, propagation.MapCarrier{})
	baggage.FromContext(ctx)

	metadata.FromIncomingContext(metadata.AppendToOutgoingContext(ctx))
	grpc.SetHeader(ctx, nil)
	grpc.SetTrailer(ctx, nil)
	peer.FromContext(ctx)
	chi.URLParamFromCtx(ctx, "")
	return status.FromContextError(ctx.Err()).Err()
}

func start(ctx context.Context) {
	for _, body := range []func(context.Context) error{postgres, cache, rpc, concurrency, telemetry, serve, standard, streams, several} {
		async.Spawn(ctx, body)
	}
}
