package bubble_test

import (
	"context"
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/gonet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("gonet, given the IPv6 wildcard", func() {
	It("listens on IPv4 if the network asks for that, as package net does", InBubbles(func(ctx context.Context) {
		Expect(Must(gonet.Listen(ctx, "tcp4", "[::]:80")).Addr().String()).To(Equal("0.0.0.0:80"))
	}))

	It("dials IPv4 when IPv6 refuses, as package net does", InBubbles(func(ctx context.Context) {
		Must(gonet.Listen(ctx, "tcp4", ":80"))
		var c net.Conn
		OffLoop(ctx, func() { c = Must(gonet.NewDialer(ctx).Dial("tcp", "[::]:80")) })
		Expect(c.RemoteAddr().String()).To(Equal("127.0.0.1:80"))
	}))
})
