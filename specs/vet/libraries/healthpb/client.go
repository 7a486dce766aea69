//go:build planted

// Code generated files carry this mark, which aiovet looks for. DO NOT EDIT.

// Package healthpb stands for a gRPC client that is generated into the user's own module.
package healthpb

import (
	"context"

	"google.golang.org/grpc"
)

type Request struct{}

type HealthClient interface {
	Check(ctx context.Context, in *Request, opts ...grpc.CallOption) (*Request, error)
}

type healthClient struct{ cc grpc.ClientConnInterface }

func NewHealthClient(cc grpc.ClientConnInterface) HealthClient { return &healthClient{cc} }

func (c *healthClient) Check(ctx context.Context, in *Request, opts ...grpc.CallOption) (*Request, error) {
	out := new(Request)
	err := c.cc.Invoke(ctx, "/Health/Check", in, out, opts...)
	if err != nil {
		return nil, err
	}
	return out, nil
}
