// Echo is a TCP server that sends back whatever it receives, over TLS if it is given a certificate.
//
//	go run ./examples/echo -addr 127.0.0.1:7000 [-cert cert.pem -key key.pem]
//
// On Ctrl-C or SIGTERM it stops accepting, and gives open connections the time of -grace to finish.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/wait"
)

var (
	addr  = flag.String("addr", "127.0.0.1:7000", "listen on this `address`")
	cert  = flag.String("cert", "", "serve TLS with the certificate in this PEM `file`")
	key   = flag.String("key", "", "the PEM `file` with the certificate's key")
	grace = flag.Duration("grace", time.Second, "how long open connections may go on after Ctrl-C")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("echo: ")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	if err := async.Run(ctx, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	opts, err := tlsOptions()
	if err != nil {
		return err
	}
	l, err := stream.Listen(ctx, "tcp", *addr)
	if err != nil {
		return err
	}
	fmt.Println("listening on", l.Addr())

	detached := context.WithoutCancel(ctx)
	server := async.Spawn(detached, func(ctx context.Context) error { return stream.Serve(ctx, l, echo, opts...) })
	if _, err := server.Await(ctx); ctx.Err() == nil {
		return err
	}
	l.Close()
	_, _, err = wait.Within(detached, *grace, wait.AllCompleted, server)
	return err // Run cancels the connections that remain
}

func tlsOptions() ([]stream.ServeOption, error) {
	if *cert == "" && *key == "" {
		return nil, nil
	} else if *cert == "" || *key == "" {
		return nil, errors.New("TLS needs both -cert and -key")
	}
	pair, err := tls.LoadX509KeyPair(*cert, *key)
	if err != nil {
		return nil, fmt.Errorf("loading -cert %s and -key %s: %w", *cert, *key, err)
	}
	return []stream.ServeOption{stream.WithTLS(&tls.Config{Certificates: []tls.Certificate{pair}})}, nil
}
