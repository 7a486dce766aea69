//go:build planted

package service

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	gorilla "github.com/gorilla/websocket"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/shard"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/wait"
)

// This file plants mistakes in the use of aio's real packages. The analyzer's own tests use stubs of them.

type store interface {
	load(ctx context.Context) error
}

type database struct{ pool *pgxpool.Pool }

func (d database) load(ctx context.Context) error {
	return d.pool.Ping(ctx) // want pgxpool.Pool.Ping
}

type server struct {
	mu     sync.Mutex
	store  store
	cache  redis.Cmdable
	client *http.Client
}

func serve(ctx context.Context) error {
	s := &server{store: database{}, cache: redis.NewClient(nil), client: web.NewClient(ctx)}
	r := chi.NewRouter()
	r.Use(middleware.Logger, middleware.Timeout(time.Second))
	r.With(middleware.NoCache).Get("/", s.home)
	r.Route("/chat", func(r chi.Router) { r.Post("/", s.chat) })
	web.ListenAndServe(ctx, "", r)

	sockets, _ := gonet.Listen(ctx, "", "")
	sockets.Accept() // want use stream.Listen
	ordinary := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(1) })
	web.Serve(ctx, sockets, &http.Server{Handler: ordinary}, web.Unwrapped())

	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		_, err := http.Get("") // want use a client from web.NewClient
		return nil, err
	}}
	return stream.Serve(ctx, nil, s.talk, stream.WithTLS(config))
}

func (s *server) home(w http.ResponseWriter, r *http.Request) {
	s.store.load(r.Context())
	s.cache.Get(r.Context(), "") // want redis.Client.Get
	response, _ := s.client.Get("")
	io.Copy(w, response.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	json.NewEncoder(w).Encode(nil) // want while s.mu is held
}

func (s *server) chat(w http.ResponseWriter, r *http.Request) {
	c, _ := websocket.Accept(w, r, nil)
	c.Write(r.Context(), websocket.MessageText, nil) // want websocket.Conn.Write
	wsjson.Write(r.Context(), c, nil)                // want wsjson.Write
	c.Read(r.Context())                              // want websocket.Conn.Read
	c.Close(websocket.StatusNormalClosure, "")       // want websocket.Conn.Close
	defer c.CloseNow()                               // want websocket.Conn.CloseNow
	c.SetReadLimit(1)

	g, _ := new(gorilla.Upgrader).Upgrade(w, r, nil)
	g.WriteMessage(gorilla.TextMessage, nil) // want websocket.Conn.WriteMessage
	g.WriteJSON(nil)                         // want websocket.Conn.WriteJSON
	g.ReadMessage()                          // want websocket.Conn.ReadMessage
	g.Close()
}

func (s *server) talk(_ context.Context, c net.Conn) error {
	log.New(c, "", 0) // want let one task write
	s.mu.Lock()
	defer s.mu.Unlock()
	io.WriteString(c, "") // want use lock.Mutex
	fmt.Fprint(c, "")     // want use lock.Mutex
	return nil
}

func standard(ctx context.Context) error {
	tls.Dial("", "", nil) // want use stream.Dial and stream.TLSClient
	f, _ := file.Create(ctx, "")
	slog.NewTextHandler(f, nil) // want log to an os.File
	c, _ := stream.Dial(ctx, "", "")
	tls.Client(c, nil)                // want use stream.TLSClient
	new(os.Process).Wait()            // want use subprocess.Start
	bufio.NewScanner(os.Stdin).Scan() // want stream.WrapReader(os.Stdin)
	bufio.NewScanner(stream.WrapReader(os.Stdin)).Scan()
	runtime.LockOSThread() // want a task that returns under runtime.LockOSThread
	return nil
}

func streams(ctx context.Context) error {
	q := queue.New[int](ctx, 1)
	async.Select(ctx, q.GetCase(func(int, bool) error {
		time.Sleep(1) // want use async.Sleep
		return nil
	}))
	numbers := flow.Generate(func(ctx context.Context, emit func(int) error) error {
		return async.WithGroup(ctx, func(context.Context, *async.Group) error { return emit(1) })
	})
	flow.Map(numbers, 2, func(context.Context, int) (*http.Response, error) {
		return http.Get("") // want http.Get blocks the loop
	})
	iter.Pull2(q.All(ctx)) // want under iter.Pull
	return nil
}

func several(ctx context.Context) error {
	slow := func(context.Context) (int, error) {
		time.Sleep(1)
		return 0, nil
	}
	threadpool.Abandonable(ctx, slow)
	shards, _ := shard.Start(ctx, 2, func(context.Context, int) (chan int, error) {
		time.Sleep(1) // want use async.Sleep
		return nil, nil
	})
	shard.Call(ctx, shards, 0, func(_ context.Context, c chan int) (int, error) {
		return <-c, nil // want use async.Recv
	})
	wait.Hedge(ctx, 1, 2, func(context.Context, int) (*http.Response, error) {
		return http.Get("") // want http.Get blocks the loop
	})
	web.ServeOn(ctx, nil, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(1) // want use async.Sleep
	}))
	var mu sync.Mutex
	mu.Lock()
	defer mu.Unlock()
	return shards.Close() // want shard.Set.Close while mu is held
}

func timed(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		async.Timeout(ctx, time.Second, func(context.Context) (bool, error) {
			return yield(1), nil // want use flow.Generate
		})
	}
}
