package webhooks_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"modernc.org/sqlite"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/examples/service/internal/webhooks"
	"github.com/aio/aio/timeout"
)

var goroutines asynctest.Option

func TestWebhooks(t *testing.T) {
	goroutines = asynctest.Goroutines(t)
	asyncspec.RunSpecs(t, "webhooks, simulated")
}

// world is what outlasts the crashes of one simulated run.
type world struct {
	config   webhooks.Config
	database driver.Connector
	db       *sql.DB              // This is the test's own connection, which also keeps the database in memory.
	attempts map[string][]attempt // The key is the subscriber's name.
}

// attempt is a request that a subscriber has received.
type attempt struct {
	ID, Body string
	At       time.Time
}

// inWorld gives each run a new world. Its database is real SQLite, in memory.
func inWorld(test func(context.Context, *world) error) func(context.Context) error {
	return func(ctx context.Context) error {
		database, err := sqlite.NewConnector("file:/" + rand.Text() + "?vfs=memdb&_pragma=foreign_keys(on)")
		if err != nil {
			return err
		}
		w := &world{database: database, db: sql.OpenDB(database), attempts: map[string][]attempt{}}
		w.config = webhooks.Config{Keep: 24 * time.Hour, Log: slog.New(slog.DiscardHandler)}
		defer w.db.Close()
		if _, err := w.count(ctx, `SELECT 1`); err != nil { // This opens the connection.
			return err
		}
		return test(ctx, w)
	}
}

func (w *world) count(ctx context.Context, query string) (int, error) {
	return async.ToGoroutine(ctx, func(ctx context.Context) (n int, err error) {
		err = w.db.QueryRowContext(ctx, query).Scan(&n)
		return n, err
	})
}

// hostDatabase refuses every commit once its host has crashed. A crash stops no goroutine, and SQLite uses neither the
// simulated network nor the simulated disk, so otherwise a crashed service could still write.
type hostDatabase struct {
	driver.Connector
	host context.Context
}

func (d hostDatabase) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := d.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn.(sqlite.HookRegisterer).RegisterCommitHook(func() int32 {
		if d.host.Err() != nil {
			return 1
		}
		return 0
	})
	return conn, nil
}

// serve runs the service until ctx ends. The end of host is a crash.
func (w *world) serve(ctx, host context.Context) error {
	l, err := gonet.Listen(ctx, "tcp", ":80")
	if err != nil {
		return err
	}
	config := w.config
	config.Database = func() (*sql.DB, error) {
		db := sql.OpenDB(hostDatabase{w.database, host})
		db.SetMaxOpenConns(1)
		return db, nil
	}
	return webhooks.Run(ctx, l, config)
}

// receive runs a subscriber. It records each attempt, and then lets respond answer.
func (w *world) receive(ctx context.Context, name string, respond http.HandlerFunc) error {
	return web.ListenAndServe(ctx, ":80", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			rw.WriteHeader(http.StatusBadRequest)
			return
		}
		w.attempts[name] = append(w.attempts[name], attempt{r.Header.Get("Idempotency-Key"), string(body), async.Now(ctx)})
		respond(rw, r)
	}))
}

// client makes requests to the service.
type client struct{ *http.Client }

func newClient(ctx context.Context) client {
	c := web.NewClient(ctx)
	c.Timeout = 3 * time.Second
	return client{c}
}

// errRefused marks a 4xx, which it is no use to repeat.
var errRefused = errors.New("refused")

// send makes one request, and returns the body of a 2xx.
func (c client) send(ctx context.Context, method, path, key, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://service"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", key)
	resp, err := c.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	switch resp.StatusCode / 100 {
	case 2:
		return string(text), err
	case 4:
		return "", fmt.Errorf("%s %s was %w: %s: %s", method, path, errRefused, resp.Status, text)
	default:
		return "", fmt.Errorf("%s %s failed: %s: %s", method, path, resp.Status, text)
	}
}

// sendUntilAnswered repeats a request until the service accepts or refuses it.
func (c client) sendUntilAnswered(ctx context.Context, method, path, key, body string) error {
	for {
		_, err := c.send(ctx, method, path, key, body)
		if err == nil || errors.Is(err, errRefused) {
			return err
		}
		if err := async.Sleep(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
}

func (c client) subscribe(ctx context.Context, name string, rate int) error {
	return c.sendUntilAnswered(ctx, "PUT", "/subscribers/"+name, "", fmt.Sprintf(`{"url": "http://%s/", "rate": %d}`, name, rate))
}

func (c client) post(ctx context.Context, id string) error {
	return c.sendUntilAnswered(ctx, "POST", "/events", id, bodyOf(id))
}

func bodyOf(id string) string { return fmt.Sprintf(`{"order": %q}`, id) }

// watch opens the WebSocket. It returns the connection, and a ReadWriter that begins with what the handshake read ahead.
func watch(ctx context.Context) (net.Conn, io.ReadWriter, error) {
	conn, err := stream.Dial(ctx, "tcp", "service:80")
	if err != nil {
		return nil, nil, err
	}
	frames := struct {
		io.Reader
		io.Writer
	}{conn, conn}
	err = timeout.Do(ctx, 3*time.Second, func(context.Context) error {
		readAhead, _, err := ws.Dialer{}.Upgrade(conn, &url.URL{Scheme: "ws", Host: "service", Path: "/progress"})
		if readAhead != nil {
			frames.Reader = readAhead
		}
		return err
	})
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, frames, nil
}
