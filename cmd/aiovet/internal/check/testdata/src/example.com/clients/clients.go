package clients

import (
	"client"
	"context"
	"log/slog"
	"net/http"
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
