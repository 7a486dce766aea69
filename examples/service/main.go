// Service accepts events over HTTP, stores each before it answers, and delivers them to subscribers as webhooks.
//
//	cd examples/service && go run .
//
// README.md describes its API, its guarantees and its tests.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/examples/service/internal/store"
	"github.com/aio/aio/examples/service/internal/webhooks"
)

const tokenVariable = "WEBHOOKS_TOKEN"

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "`address` to listen on; beyond loopback, $"+tokenVariable+" must be set")
	sqlite := flag.String("sqlite", "", "`file` of the SQLite database (default webhooks.db)")
	postgres := flag.String("postgres", "", "`URL` of a PostgreSQL database, to use instead of SQLite")
	keep := flag.Duration("keep", 24*time.Hour, "age at which an event that has been delivered is removed")
	flag.Parse()

	cfg := webhooks.Config{Token: os.Getenv(tokenVariable), Keep: *keep, Log: slog.Default(), Proxy: http.ProxyFromEnvironment}
	switch {
	case flag.NArg() > 0:
		usage("there are no arguments, only flags")
	case *keep <= 0:
		usage("-keep must be positive")
	case *sqlite != "" && *postgres != "":
		usage("give -sqlite or -postgres, not both")
	case *postgres != "":
		cfg.Database = store.PostgreSQL(*postgres)
	case *sqlite != "":
		cfg.Database = store.SQLite(*sqlite)
	default:
		cfg.Database = store.SQLite("webhooks.db")
	}
	if err := run(*addr, cfg); err != nil {
		fmt.Fprintln(os.Stderr, "service:", err)
		os.Exit(1)
	}
}

func usage(mistake string) {
	fmt.Fprintln(os.Stderr, "service:", mistake)
	flag.Usage()
	os.Exit(2)
}

func run(addr string, cfg webhooks.Config) error {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return err
	}
	if cfg.Token == "" && !resolved.IP.IsLoopback() {
		return fmt.Errorf("other machines could reach %s, so set $%s to a secret", addr, tokenVariable)
	}
	l, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal kills the process.
	return async.Run(ctx, func(ctx context.Context) error { return webhooks.Run(ctx, l, cfg) })
}
