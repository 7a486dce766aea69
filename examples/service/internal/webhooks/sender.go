package webhooks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/examples/service/internal/store"
	"github.com/aio/aio/timeout"
)

const (
	// A subscriber gets this many attempts at once, and their bodies have this many bytes together.
	maxInFlight      = 32
	maxBytesInFlight = 4 * maxBody
	// A sender reads this many deliveries and bytes at once, those in flight among them.
	pageSize  = 3 * maxInFlight
	pageBytes = maxBytesInFlight + 2*maxBody

	firstRetry = time.Second
	maxRetry   = 10 * time.Minute
	// catchUp is how much lost time the rate limit makes up for. Without it, late timers would hold a high rate down.
	catchUp = 20 * time.Millisecond
)

// A sender delivers the events of one subscriber.
type sender struct {
	*service
	subscriber store.Subscriber
	task       *async.Task[struct{}]

	inFlight          map[string]bool // It holds an event's id from the start of an attempt until the outcome is stored.
	nextAttempt       time.Time       // The rate limit allows no attempt before then.
	delivered, failed int             // These count attempts.
}

// run starts an attempt for each delivery that falls due. When ctx ends, it waits for those in flight.
func (s *sender) run(ctx context.Context) error {
	added := s.eventAdded.Subscribe(1)
	defer added.Close()
	attemptEnded, bytesInFlight := lock.NewEvent(ctx), 0
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		for {
			due := s.readDue(ctx)
			for _, p := range due {
				for len(s.inFlight) == maxInFlight || bytesInFlight+len(p.Body) > maxBytesInFlight {
					attemptEnded.Clear()
					if err := attemptEnded.Wait(ctx); err != nil {
						return err
					}
				}
				if err := s.pace(ctx); err != nil {
					return err
				}
				s.inFlight[p.ID] = true
				bytesInFlight += len(p.Body)
				g.Spawn(func(ctx context.Context) error {
					defer func() {
						delete(s.inFlight, p.ID)
						bytesInFlight -= len(p.Body)
						attemptEnded.Set()
					}()
					return s.deliver(ctx, p)
				}, async.Named("attempt"))
			}
			if len(due) > 0 {
				continue
			}
			if err := awaitChange(ctx, added); err != nil {
				return err
			}
		}
	})
}

// readDue returns deliveries that are due and not in flight.
func (s *sender) readDue(ctx context.Context) (due []store.Pending) {
	// An attempt that ends during the read leaves inFlight, although the read may still have seen it as pending.
	skip := maps.Clone(s.inFlight)
	page, err := s.store.Due(ctx, s.subscriber.Name, pageSize, pageBytes)
	s.logFailure(ctx, "reading the deliveries", err)
	for _, p := range page {
		if !skip[p.ID] {
			due = append(due, p)
		}
	}
	return due
}

// pace waits until the rate limit allows another attempt.
func (s *sender) pace(ctx context.Context) error {
	if err := async.Sleep(ctx, s.nextAttempt.Sub(async.Now(ctx))); err != nil {
		return err
	}
	earliest := async.Now(ctx).Add(-catchUp)
	if s.nextAttempt.Before(earliest) {
		s.nextAttempt = earliest
	}
	s.nextAttempt = s.nextAttempt.Add(time.Second / time.Duration(s.subscriber.Rate))
	return nil
}

// deliver makes one attempt and stores its outcome. The end of ctx interrupts neither, so a drain causes no duplicate.
func (s *sender) deliver(ctx context.Context, p store.Pending) error {
	status := store.Status{Subscriber: s.subscriber.Name, Delivered: true, Attempts: p.Attempts + 1}
	if s.MarkEarly {
		_ = s.store.Record(ctx, p.ID, status, async.Now(ctx))
	}
	news := progress{Type: "delivered", Event: p.ID, Subscriber: status.Subscriber, Attempt: status.Attempts}
	err := async.Shield(ctx, func(ctx context.Context) error {
		return timeout.Do(ctx, peerTimeout, func(ctx context.Context) error { return s.post(ctx, p.Event) })
	})
	if err == nil {
		s.delivered++
	} else {
		s.failed++
		status.Delivered, status.LastError = false, describe(err)
		news.Type, news.Error = "failed", status.LastError
	}

	// While the database fails, the attempt keeps its slot. Otherwise the same events would be sent again and again.
	retryAt := async.Now(ctx).Add(backoff(ctx, status.Attempts))
	for {
		err := async.Shield(ctx, func(ctx context.Context) error { return s.store.Record(ctx, p.ID, status, retryAt) })
		if err == nil {
			s.progress.Publish(news)
			return nil
		}
		s.Log.Error("recording an attempt", "error", err)
		if err := async.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// post sends e to the subscriber, and fails unless the answer is a 2xx.
func (s *sender) post(ctx context.Context, e store.Event) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.subscriber.URL, strings.NewReader(e.Body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", e.ID)
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // A connection is used again only if its answer has been read.
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the subscriber answered %d", resp.StatusCode)
	}
	return nil
}

// backoff returns the wait after so many failures. It is random, so that events that failed together are not retried together.
func backoff(ctx context.Context, failures int) time.Duration {
	longest := min(firstRetry<<min(failures-1, 20), maxRetry)
	return longest/2 + time.Duration(async.Rand(ctx).Int64N(int64(longest/2)))
}

// describe returns a short text for a failed attempt. It leaves out the URL, which may hold a secret, and escapes what the
// subscriber may have put in, since PostgreSQL refuses a NUL or broken UTF-8.
func describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer within %v", peerTimeout)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	quoted := strconv.Quote(fmt.Sprintf("%.200s", err))
	return quoted[1 : len(quoted)-1]
}
