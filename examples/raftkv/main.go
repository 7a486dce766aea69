// Raftkv is a replicated key-value store on etcd's raft. It starts three nodes on loopback, each a process of its own, and
// starts again any that is killed. Ctrl-C stops them.
//
//	go run .
//	curl -X PUT -d world localhost:7101/keys/hello
//	curl localhost:7102/keys/hello
//
// The test beside this file runs the same nodes in a simulation, under crashes, partitions, delays and disk faults.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/subprocess"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/examples/raftkv/internal/node"
)

const (
	clusterSize = 3
	// restartDelay leaves time to try the store with a node down.
	restartDelay = 3 * time.Second
)

var (
	data = flag.String("data", "raftkv-data", "the `folder` for the nodes' logs")
	port = flag.Int("port", 7101, "node 1's HTTP port; the other nodes take the next two, and raft the three after those")
	only = flag.Int("node", 0, "run only this node, from 1 to 3")
	// A supervisor that is killed cannot stop its nodes, but the system closes its end of their pipe.
	untilEOF = flag.Bool("until-eof", false, "stop when the standard input ends")
)

func main() {
	flag.Parse()
	if *only < 0 || *only > clusterSize || *port < 1 || *port > 1<<16-2*clusterSize || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "raftkv: -node must be from 1 to 3, -port from 1 to 65530, and there are no arguments")
		flag.Usage()
		os.Exit(2)
	}
	if err := run(); err != nil && err != context.Canceled { //nolint:errorlint // errors.Is would also hide a failure that is joined with it.
		fmt.Fprintln(os.Stderr, "raftkv:", err)
		os.Exit(1)
	}
}

func run() error {
	role, folder := runCluster, *data
	if *only != 0 {
		role, folder = runNode, nodeFolder()
	}
	lock, err := lockFolder(folder)
	if err != nil {
		return err
	}
	defer lock.Close()
	// Nearly all of the heap is the log. It has few pointers, so collecting often costs little, and saves doubling it.
	debug.SetGCPercent(25)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *untilEOF {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	return async.Run(ctx, role)
}

var errLocked = errors.New("another process is using it; stop that one, or give another -data")

// lockFolder makes a folder if it is missing, and keeps other processes out of it until the result is closed.
func lockFolder(folder string) (io.Closer, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock, err := openLocked(filepath.Join(folder, "lock"))
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", folder, err)
	}
	return lock, nil
}

func nodeFolder() string { return filepath.Join(*data, fmt.Sprint("n", *only)) }

func address(offset int) string { return fmt.Sprint("127.0.0.1:", *port+offset) }

func runNode(ctx context.Context) error {
	cfg := node.Config{ID: uint64(*only), Folder: nodeFolder()}
	for i := range clusterSize {
		cfg.Cluster = append(cfg.Cluster, address(clusterSize+i))
	}
	return node.Run(ctx, cfg, func(ctx context.Context, n *node.Node) error {
		listener, err := stream.Listen(ctx, "tcp", address(*only-1))
		if err != nil {
			return err
		}
		fmt.Printf("node %d is process %d, at http://%v\n", *only, os.Getpid(), listener.Addr())
		return web.ServeOn(ctx, listener, newAPI(ctx, n), web.Grace(0), web.StallTimeout(uploadTimeout))
	})
}

func runCluster(ctx context.Context) error {
	return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for id := 1; id <= clusterSize; id++ {
			g.Spawn(func(ctx context.Context) error { return supervise(ctx, id) })
		}
		return nil
	})
}

// supervise runs a node's process again each time that it is killed. If the node fails by itself, the cluster stops.
func supervise(ctx context.Context, id int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for {
		cmd := exec.Command(self, slices.Concat(os.Args[1:], []string{"-node", fmt.Sprint(id), "-until-eof"})...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if _, err := cmd.StdinPipe(); err != nil {
			return err
		}
		process, err := subprocess.Start(ctx, cmd)
		if err != nil {
			return err
		}
		err = process.Wait(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if cmd.ProcessState.ExitCode() > 0 {
			return fmt.Errorf("node %d: %w", id, err)
		}
		fmt.Printf("node %d has stopped, and starts again in %v\n", id, restartDelay)
		if err := async.Sleep(ctx, restartDelay); err != nil {
			return err
		}
	}
}
