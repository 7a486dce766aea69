package clients

import (
	"client"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"

	"example.com/routes"
	"github.com/aio/aio/async"
	"github.com/aio/aio/async/web"
)

func libraries(ctx context.Context, remote *client.Remote, store client.Store, cache client.Cache) {
	async.Spawn(ctx, func(ctx context.Context) error {
		remote.Get(ctx)                              // want `^client.Remote.Get blocks the loop; call it through async.ToGoroutine$`
		store.Get(ctx)                               // want `client.Store.Get blocks the loop`
		client.WaitReady()                           // want `client.WaitReady blocks the loop`
		client.NewREST(http.DefaultClient).List(ctx) // want `client.REST.List blocks the loop`

		client.NewREST(web.NewClient(ctx)).List(ctx)
		routes.REST(ctx).List(ctx)
		cache.Load(ctx)
		client.Log(ctx)
		client.Start(ctx)
		slog.InfoContext(ctx, "")
		_, err := async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return 0, remote.Get(ctx) })
		return err
	})
}

type service struct {
	mu             sync.Mutex
	awaits, blocks *http.Client
	zero           http.Client
}

func httpClients(ctx context.Context) {
	s := &service{awaits: web.NewClient(ctx), blocks: &http.Client{Timeout: 1}}
	async.Spawn(ctx, func(ctx context.Context) error {
		s.blocks.Get("") // want `^http.Client.Get blocks the loop; call it through async.ToGoroutine, or use a client from web.NewClient$`
		s.zero.Get("")   // want `http.Client.Get blocks the loop`

		(&http.Client{Transport: web.Transport(nil)}).Get("")
		changed := &http.Client{}
		changed.Transport = web.Transport(nil)
		changed.Get("")
		routes.Fetch(s.awaits)
		s.awaits.Get("")

		s.mu.Lock()
		defer s.mu.Unlock()
		_, err := s.awaits.Get("") // want `await of http.Client.Get while s.mu is held`
		return err
	})
}

func resultsOfJobs(ctx context.Context, mu *sync.Mutex) {
	async.Spawn(ctx, func(ctx context.Context) error {
		conn, _ := async.ToGoroutine(ctx, func(context.Context) (net.Conn, error) { return net.Dial("", "") })
		conn.Read(nil) // want `net.Conn.Read blocks the loop; use a connection from package stream, or stream.WrapConn`

		plain, _ := async.ToGoroutine(ctx, func(context.Context) (*http.Response, error) { return http.Get("") })
		json.NewDecoder(plain.Body).Decode(nil) // want `Decode blocks the loop; read the response in async.ToGoroutine`

		buffered, _ := async.ToGoroutine(ctx, func(context.Context) (*http.Response, error) {
			response, err := http.Get("")
			data, _ := io.ReadAll(response.Body)
			response.Body = io.NopCloser(strings.NewReader(string(data)))
			return response, err
		})
		io.ReadAll(buffered.Body)

		awaited, _ := web.NewClient(ctx).Get("")
		io.ReadAll(awaited.Body)
		mu.Lock()
		defer mu.Unlock()
		_, err := io.ReadAll(awaited.Body) // want `await of io.ReadAll while mu is held`
		return err
	})
}
