package libraries_test

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// echoService answers each message with its own payload.
type echoService struct {
	testpb.UnimplementedTestServiceServer
	name string
}

func (s echoService) UnaryCall(_ context.Context, r *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	return &testpb.SimpleResponse{Payload: r.Payload, ServerId: s.name}, nil
}

func (echoService) FullDuplexCall(stream testpb.TestService_FullDuplexCallServer) error {
	for {
		r, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = stream.Send(&testpb.StreamingOutputCallResponse{Payload: r.Payload})
		}
		if err != nil {
			return err
		}
	}
}

// serveGRPC serves until the host goes down.
func serveGRPC(m Machine, name string) {
	server := grpc.NewServer()
	testpb.RegisterTestServiceServer(server, echoService{name: name})
	l := Must(gonet.Listen(m.Ctx, "tcp", ":50051"))
	go func() { _ = server.Serve(l) }()
	context.AfterFunc(m.Ctx, server.Stop)
}

func dialGRPC(m Machine) testpb.TestServiceClient {
	dialer := gonet.NewDialer(m.Ctx)
	conn := Must(grpc.NewClient("passthrough:///server:50051",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		})))
	context.AfterFunc(m.Ctx, func() { _ = conn.Close() })
	return testpb.NewTestServiceClient(conn)
}

func payload(text string) *testpb.Payload { return &testpb.Payload{Body: []byte(text)} }

// grpcWorkload has the clients share a number of connections. If connected is set, those are up before the clients start.
func grpcWorkload(connections int, connected bool) workload {
	return func(ctx context.Context, j *journal) {
		client, server := twoMachines(ctx)
		serveGRPC(server, "first")
		var services []testpb.TestServiceClient
		for range connections {
			service := dialGRPC(client)
			services = append(services, service)
			if connected {
				OffLoop(ctx, func() { Must(service.UnaryCall(ctx, &testpb.SimpleRequest{})) })
			}
		}
		concurrently(ctx, func(name string) {
			service := services[int(name[0]-'0')%connections]
			response := Must(service.UnaryCall(ctx, &testpb.SimpleRequest{Payload: payload(name)}))
			Expect(response.Payload.Body).To(BeEquivalentTo(name))
			j.add(name)
		})
	}
}

var _ = Describe("gRPC", func() {
	It("serves concurrent unary calls", grpcWorkload(1, false).spec())

	It("streams both ways", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		serveGRPC(server, "first")
		OffLoop(ctx, func() {
			stream := Must(dialGRPC(client).FullDuplexCall(ctx))
			words := []string{"one", string(make([]byte, 300<<10)), "three"}
			for _, word := range words {
				Expect(stream.Send(&testpb.StreamingOutputCallRequest{Payload: payload(word)})).To(Succeed())
				Expect(string(Must(stream.Recv()).Payload.Body)).To(Equal(word))
			}
			Expect(stream.CloseSend()).To(Succeed())
			Expect(ErrOf(stream.Recv())).To(MatchError(io.EOF))
		})
	}))

	It("ends a call across a partition at its deadline", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		serveGRPC(server, "first")
		service := dialGRPC(client)
		OffLoop(ctx, func() { Must(service.UnaryCall(ctx, &testpb.SimpleRequest{})) })
		LinkBoth(client, server, down)
		OffLoop(ctx, func() {
			start := time.Now()
			timed, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			Expect(status.Code(ErrOf(service.UnaryCall(timed, &testpb.SimpleRequest{})))).To(Equal(codes.DeadlineExceeded))
			Expect(time.Since(start)).To(Equal(5 * time.Second))
		})
	}))

	It("breaks a stream when the server's host crashes, and reconnects when that is back", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		serveGRPC(server, "first")
		service := dialGRPC(client)
		var stream testpb.TestService_FullDuplexCallClient
		OffLoop(ctx, func() {
			stream = Must(service.FullDuplexCall(ctx))
			Expect(Must(service.UnaryCall(ctx, &testpb.SimpleRequest{})).ServerId).To(Equal("first"))
		})
		server.Crash()
		OffLoop(ctx, func() { Expect(status.Code(ErrOf(stream.Recv()))).To(Equal(codes.Unavailable)) })
		answered := Beside(ctx, func() {
			Expect(Must(service.UnaryCall(ctx, &testpb.SimpleRequest{}, grpc.WaitForReady(true))).ServerId).To(Equal("second"))
		})
		Expect(async.Sleep(ctx, time.Minute)).To(Succeed())
		serveGRPC(server.Boot(ctx), "second")
		answered()
	}))
})
