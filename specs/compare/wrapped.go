package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/specs/internal/speed"
)

const (
	smallBody = 100
	largeBody = 1 << 20
	getters   = 24
)

// wrappedRows times the calls that a goroutine makes for a task: those of net/http, and of stream's wrappers. The HTTP rows
// have both ends in this process.
func wrappedRows() []row {
	const plain = "`net/http`"
	versusGo := func(name, work string, target float64, ours speed.Work, peer string, theirs speed.Work) row {
		return versus(name, work, target, inProcess("aio", ours), inProcess(peer, theirs))
	}
	return []row{
		versusGo("wrapreader/pipe", "Scan the lines of a pipe through `WrapReader`", 1.5,
			scanLines(bufferedPipe, true), "the pipe itself", scanLines(bufferedPipe, false)),
		versusGo("wrapreader/lines", "Scan an `io.Pipe` that gives one line at a time through `WrapReader`", 0,
			scanLines(linePipe, true), "the pipe itself", scanLines(linePipe, false)),
		versusGo("client/small", "A small GET with `web.NewClient`", 1.3,
			getInTasks(smallBody, 1), plain, getOnGoroutines(smallBody, 1, servePlain)),
		versusGo("client/concurrent", "A small GET with `web.NewClient`, from 24 tasks", 1.3,
			getInTasks(smallBody, getters), "a transport that keeps 24 idle connections", getOnGoroutines(smallBody, getters, servePlain)),
		versusGo("client/large", "A GET of 1 MiB with `web.NewClient`", 0,
			getInTasks(largeBody, 1), plain, getOnGoroutines(largeBody, 1, servePlain)),
		versusGo("serve/large", "A response of 1 MiB under `web.Serve`", 0,
			getOnGoroutines(largeBody, 1, serveTasks), plain, getOnGoroutines(largeBody, 1, servePlain)),
	}
}

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// besideListener runs main on a loop that has a listener open, as a real program's has.
func besideListener(main func(context.Context)) {
	orPanic(0, async.Run(context.Background(), func(ctx context.Context) error {
		l := orPanic(stream.Listen(ctx, "tcp", "127.0.0.1:0"))
		defer l.Close()
		main(ctx)
		return nil
	}))
}

// A pipeFunc returns the ends of a new pipe.
type pipeFunc func() (r io.ReadCloser, w io.Writer, closeWriter func())

// bufferedPipe is a pipe of the system, as from a program that buffers its output.
func bufferedPipe() (io.ReadCloser, io.Writer, func()) {
	r, w, err := os.Pipe()
	buffer := bufio.NewWriter(orPanic(w, err))
	return r, buffer, func() { _, _ = buffer.Flush(), w.Close() }
}

func linePipe() (io.ReadCloser, io.Writer, func()) {
	r, w := io.Pipe()
	return r, w, func() { _ = w.Close() }
}

// scanLines reads n lines from a pipe that a goroutine writes to.
func scanLines(newPipe pipeFunc, inTask bool) speed.Work {
	line := []byte("a line of a log, of about the usual length: sixty-four bytes...\n")
	return func(t speed.Timer, n int) {
		r, w, closeWriter := newPipe()
		defer r.Close()
		scan := func(r io.Reader) {
			t.StartTimer()
			go func() {
				defer closeWriter()
				for range n {
					orPanic(w.Write(line))
				}
			}()
			lines := 0
			for scanner := bufio.NewScanner(r); scanner.Scan(); {
				lines++
			}
			t.StopTimer()
			if lines != n {
				panic(fmt.Sprintf("scanned %d lines of %d", lines, n))
			}
		}
		if inTask {
			besideListener(func(context.Context) { scan(stream.WrapReader(r)) })
		} else {
			scan(r)
		}
	}
}

// A serveFunc has srv serve l until stop is called.
type serveFunc func(l net.Listener, srv *http.Server) (stop func())

func servePlain(l net.Listener, srv *http.Server) (stop func()) {
	go func() { _ = srv.Serve(l) }()
	return func() { _ = srv.Close() }
}

func serveTasks(l net.Listener, srv *http.Server) (stop func()) {
	loop := orPanic(async.Start(context.Background()))
	go func() {
		_, _ = async.Call(context.Background(), loop, func(ctx context.Context) (int, error) { return 0, web.Serve(ctx, l, srv) })
	}()
	return func() { _ = loop.Close() }
}

// startSite answers every request with size bytes.
func startSite(size int, serve serveFunc) (url string, stop func()) {
	body, length := bytes.Repeat([]byte("x"), size), strconv.Itoa(size)
	l := orPanic(net.Listen("tcp", "127.0.0.1:0"))
	return "http://" + l.Addr().String(), serve(l, &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(body)
	})})
}

func getRepeatedly(ctx context.Context, client *http.Client, url string, size, n int) {
	for range n {
		resp := orPanic(client.Do(orPanic(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))))
		if got := orPanic(io.Copy(io.Discard, resp.Body)); orPanic(got, resp.Body.Close()) != int64(size) {
			panic(fmt.Sprintf("got %d bytes of %d", got, size))
		}
	}
}

func getInTasks(size, tasks int) speed.Work {
	return func(t speed.Timer, n int) {
		url, stop := startSite(size, servePlain)
		defer stop()
		besideListener(func(ctx context.Context) {
			client := web.NewClient(ctx)
			t.StartTimer()
			defer t.StopTimer()
			all := make([]*async.Task[struct{}], tasks)
			for i := range all {
				all[i] = async.Spawn(ctx, func(ctx context.Context) error {
					getRepeatedly(ctx, client, url, size, (n+i)/tasks)
					return nil
				})
			}
			for _, getter := range all {
				orPanic(getter.Await(ctx))
			}
		})
	}
}

func getOnGoroutines(size, goroutines int, serve serveFunc) speed.Work {
	return func(t speed.Timer, n int) {
		url, stop := startSite(size, serve)
		defer stop()
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: getters}}
		defer client.CloseIdleConnections()
		t.StartTimer()
		defer t.StopTimer()
		var all sync.WaitGroup
		for i := range goroutines {
			all.Go(func() {
				ctx, cancel := context.WithCancel(context.Background())
				defer cancel()
				getRepeatedly(ctx, client, url, size, (n+i)/goroutines)
			})
		}
		all.Wait()
	}
}
