package webhooks_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gobwas/ws/wsutil"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/timeout"
)

var (
	runs      = flag.Int("runs", 100, "how many seeds the service is explored for")
	markEarly = flag.Bool("mark-early", false, "plant a bug: mark a delivery as done before the attempt")
)

const events = 10

var subscribers = []string{"billing", "mail"}

// trial is a client that posts events, two subscribers and the service between them.
type trial struct {
	*world
	subscribed   bool
	acknowledged []string
	falseReport  error // The WebSocket has told of a delivery that did not happen.
}

// underChaos crashes, pauses and partitions every host for 15 seconds, and then expects each event at each subscriber.
func underChaos(markEarly bool) func(context.Context) error {
	return inWorld(func(ctx context.Context, w *world) error {
		w.config.MarkEarly = markEarly
		t := &trial{world: w}
		programs := map[*simnet.Host]func(context.Context) error{}
		var hosts []*simnet.Host
		add := func(name string, program func(context.Context) error) {
			h := simnet.NewHost(ctx, name)
			hosts, programs[h] = append(hosts, h), program
		}
		add("service", t.supervise)
		add("client", t.runClient)
		for _, name := range subscribers {
			add(name, func(ctx context.Context) error { return w.receive(ctx, name, answerSlowly) })
		}
		boot := func(h *simnet.Host) { h.Spawn(programs[h]) }
		if err := simnet.Chaos(ctx, 15*time.Second, 500*time.Millisecond, boot, hosts...); err != nil {
			return err
		}
		if err := timeout.Do(ctx, time.Hour, t.settle); err != nil {
			return errors.Join(err, t.unfinished())
		}
		async.Sometimes(ctx, "a subscriber gets an event twice", len(w.attempts["billing"]) > events)
		return t.check()
	})
}

// supervise starts the service again if it exits, as it does when the database fails at its start.
func (t *trial) supervise(ctx context.Context) error {
	for {
		_ = t.serve(ctx, ctx)
		if err := async.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func answerSlowly(_ http.ResponseWriter, r *http.Request) {
	_ = async.Sleep(r.Context(), 200*time.Millisecond)
}

// runClient posts an event each second. After a crash it goes on with the first that was not acknowledged.
func (t *trial) runClient(ctx context.Context) error {
	async.Spawn(ctx, t.runWatcher, async.Named("watcher"))
	c := newClient(ctx)
	defer c.CloseIdleConnections()
	if !t.subscribed {
		for _, name := range subscribers {
			if err := c.subscribe(ctx, name, 10); err != nil {
				return err
			}
		}
		t.subscribed = true
	}
	for len(t.acknowledged) < events {
		id := fmt.Sprint("e", len(t.acknowledged)+1)
		if err := c.post(ctx, id); err != nil {
			return err
		}
		t.acknowledged = append(t.acknowledged, id)
		if err := async.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) runWatcher(ctx context.Context) error {
	for {
		t.checkReports(ctx)
		if err := async.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// checkReports compares the WebSocket's messages with what the subscribers have, until the connection fails.
func (t *trial) checkReports(ctx context.Context) {
	conn, frames, err := watch(ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	for {
		text, err := wsutil.ReadServerText(frames)
		if err != nil {
			return
		}
		var news struct{ Type, Event, Subscriber string }
		Expect(json.Unmarshal(text, &news)).To(Succeed())
		async.Sometimes(ctx, "the watcher hears of a failed attempt", news.Type == "failed")
		if news.Type == "delivered" && !t.has(news.Subscriber, news.Event) {
			t.falseReport = fmt.Errorf("the watcher was told that %s has %s, which it has not", news.Subscriber, news.Event)
		}
	}
}

func (w *world) has(subscriber, id string) bool {
	return slices.ContainsFunc(w.attempts[subscriber], func(a attempt) bool { return a.ID == id })
}

// unfinished returns what is still to happen, or nil.
func (t *trial) unfinished() error {
	if len(t.acknowledged) < events {
		return fmt.Errorf("only %d events were acknowledged", len(t.acknowledged))
	}
	for _, name := range subscribers {
		for _, id := range t.acknowledged {
			if !t.has(name, id) {
				return fmt.Errorf("%s was acknowledged, but never reached %s", id, name)
			}
		}
	}
	return nil
}

// settle waits until every event has arrived, or the service has had nothing to deliver for longer than an attempt can take.
// Resets and database faults go on after Chaos, so no shorter wait would be sure.
func (t *trial) settle(ctx context.Context) error {
	for idle := 0; idle < 15 && t.unfinished() != nil; idle++ {
		if err := async.Sleep(ctx, time.Second); err != nil {
			return err
		}
		if len(t.acknowledged) < events {
			idle = 0
			continue
		}
		pending, err := t.count(ctx, `SELECT count(*) FROM deliveries WHERE NOT delivered`)
		if err != nil {
			return err
		}
		if pending > 0 {
			idle = 0
		}
	}
	return nil
}

func (t *trial) check() error {
	if t.falseReport != nil {
		return t.falseReport
	}
	for _, name := range subscribers {
		for _, a := range t.attempts[name] {
			if a.Body != bodyOf(a.ID) {
				return fmt.Errorf("%s got %s with the body %s", name, a.ID, a.Body)
			}
		}
	}
	return t.unfinished()
}

// recorder keeps the report of a failure, where a test would fail.
type recorder struct{ report string }

func (*recorder) Helper()                             {}
func (*recorder) Logf(string, ...any)                 {}
func (r *recorder) Failed() bool                      { return r.report != "" }
func (r *recorder) Fatalf(format string, args ...any) { r.report = fmt.Sprintf(format, args...) }

var _ = Describe("Under crashes, pauses, partitions, resets and database faults", func() {
	explore := func(t asynctest.TB, runs int, markEarly bool) {
		asynctest.Explore(t, runs, underChaos(markEarly), goroutines, asynctest.NetworkFaults(), asynctest.MaxDelay(100*time.Millisecond))
	}

	It("no acknowledged event is lost", func() {
		explore(GinkgoT(), *runs, *markEarly)
	})

	It("a service that marks a delivery as done before the attempt is caught losing one", func() {
		GinkgoT().Setenv("AIO_SEED", "")
		GinkgoT().Setenv("AIO_SEEDS", "")
		var r recorder
		explore(&r, 200, true)
		Expect(r.report).To(MatchRegexp(`e\d+ was acknowledged, but never reached`))
	})
})
