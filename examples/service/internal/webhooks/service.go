// Package webhooks accepts events over HTTP, and delivers each of them to every subscriber at least once.
//
// The database is the only record of what is left to do, so a restart needs no recovery step, and memory does not grow with
// a backlog. Handlers and senders are tasks of one loop, and share the live state without locks.
package webhooks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/examples/service/internal/store"
)

const (
	// peerTimeout is how long a client has to send a header or a body, a subscriber to answer, and a watcher to take a message.
	peerTimeout = 10 * time.Second
	// stallTimeout drops a client that does not take its answer, or send a body that no handler reads. It is longer than
	// peerTimeout so that a handler which does read can answer with a 408.
	stallTimeout = peerTimeout + time.Second
	idleTimeout  = 2 * time.Minute
	// pollInterval is how often the database is read when nothing is known to have changed. That finds the retries that have
	// fallen due, and the writes that were committed although they returned an error.
	pollInterval  = time.Second
	pruneInterval = time.Minute
)

// Config is what Run needs.
type Config struct {
	Database store.Source
	Token    string        // If it is not empty, every request must carry it as a bearer token.
	Keep     time.Duration // An event that has been delivered is removed at this age.
	Log      *slog.Logger
	Proxy    func(*http.Request) (*url.URL, error) // It chooses the proxy for an attempt, as an http.Transport's does.

	// MarkEarly plants a bug for the tests to find: a delivery is marked as done before the attempt, and put back if that fails.
	MarkEarly bool
}

type service struct {
	Config
	store  *store.Store
	client *http.Client

	senders  map[string]*sender // The key is the subscriber's name.
	requests int                // This many requests are under way.

	eventAdded         *queue.Broadcast[struct{}]
	subscribersChanged *queue.Broadcast[struct{}]
	progress           *queue.Broadcast[progress]
}

// Run serves l, and closes it. When ctx ends, Run lets the requests and the attempts that are under way finish, and returns
// nil. The other deliveries wait in the database for the next run.
func Run(ctx context.Context, l net.Listener, cfg Config) (err error) {
	defer l.Close()
	db, err := store.Open(ctx, cfg.Database)
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	defer func() { err = errors.Join(err, db.Close(ctx)) }()

	s := &service{
		Config:             cfg,
		store:              db,
		client:             newClient(ctx, cfg),
		senders:            map[string]*sender{},
		eventAdded:         queue.NewBroadcast[struct{}](ctx),
		subscribersChanged: queue.NewBroadcast[struct{}](ctx),
		progress:           queue.NewBroadcast[progress](ctx),
	}
	defer s.client.CloseIdleConnections()
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: peerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	s.Log.Info("listening", "address", l.Addr())
	err = async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		g.Spawn(s.runSenders, async.Named("senders"))
		g.Spawn(s.prune, async.Named("pruner"))
		return web.Serve(ctx, l, server, web.Grace(peerTimeout+store.CallTimeout), web.StallTimeout(stallTimeout))
	})
	if errors.Is(err, ctx.Err()) {
		return nil // WithGroup returns ctx's error only if nothing failed.
	}
	return err
}

// newClient is like web.NewClient, but keeps a connection for each of a sender's parallel attempts, and follows no redirect.
func newClient(ctx context.Context, cfg Config) *http.Client {
	return &http.Client{
		Transport: web.Transport(&http.Transport{
			Proxy:                  cfg.Proxy,
			DialContext:            gonet.NewDialer(ctx).DialContext,
			MaxIdleConnsPerHost:    maxInFlight,
			IdleConnTimeout:        idleTimeout,
			TLSHandshakeTimeout:    peerTimeout,
			MaxResponseHeaderBytes: maxHeader,
		}),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// runSenders keeps one sender running for each subscriber in the database.
func (s *service) runSenders(ctx context.Context) error {
	defer s.progress.Close() // The watchers leave once they have heard of the last attempt.
	changed := s.subscribersChanged.Subscribe(1)
	defer changed.Close()
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		for {
			subscribers, err := s.store.Subscribers(ctx)
			if err == nil {
				s.matchSenders(g, subscribers)
			}
			s.logFailure(ctx, "reading the subscribers", err)
			if err := awaitChange(ctx, changed); err != nil {
				return err
			}
		}
	})
}

// matchSenders starts, updates and stops senders. It does not await, so no other task sees it half done.
func (s *service) matchSenders(g *async.Group, subscribers []store.Subscriber) {
	wanted := map[string]bool{}
	for _, sub := range subscribers {
		wanted[sub.Name] = true
		if s.senders[sub.Name] == nil {
			sn := &sender{service: s, inFlight: map[string]bool{}}
			sn.task = g.Spawn(sn.run, async.Named("sender "+sub.Name))
			s.senders[sub.Name] = sn
		}
		s.senders[sub.Name].subscriber = sub
	}
	// The names are sorted because a map's order would not replay in a test.
	for _, name := range slices.Sorted(maps.Keys(s.senders)) {
		if !wanted[name] {
			s.senders[name].task.Cancel()
			delete(s.senders, name)
		}
	}
}

// awaitChange waits for news of a change to the database, or for pollInterval.
func awaitChange(ctx context.Context, changed *queue.Subscription[struct{}]) error {
	return async.Select(ctx,
		changed.GetCase(func(struct{}, bool) error { return nil }),
		async.TimerCase(pollInterval, func() error { return nil }),
	)
}

func (s *service) prune(ctx context.Context) error {
	for {
		if err := async.Sleep(ctx, pruneInterval); err != nil {
			return err
		}
		s.logFailure(ctx, "removing old events", s.store.Prune(ctx, async.Now(ctx).Add(-s.Keep)))
	}
}

// logFailure logs err, unless it is nil or ctx has ended.
func (s *service) logFailure(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil {
		s.Log.Error(doing, "error", err)
	}
}
