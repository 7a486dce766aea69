package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/examples/raftkv/internal/node"
)

// member is a node in a simulation, on a host of its own.
type member struct {
	*simnet.Host
	id   uint64
	task *async.Task[struct{}]
	node *node.Node
	api  http.Handler
}

func newMembers(ctx context.Context) (members []*member) {
	for id := uint64(1); id <= clusterSize; id++ {
		members = append(members, &member{Host: simnet.NewHost(ctx, fmt.Sprint("n", id)), id: id})
	}
	return members
}

func (m *member) start() {
	cfg := node.Config{ID: m.id, Cluster: []string{"n1:7000", "n2:7000", "n3:7000"}, Folder: "/data"}
	m.task = m.Spawn(func(ctx context.Context) error {
		return node.Run(ctx, cfg, func(ctx context.Context, n *node.Node) error {
			m.node, m.api = n, newAPI(ctx, n)
			return nil
		})
	})
}

func (m *member) readLog(ctx context.Context, t *testing.T) (log []byte) {
	_, err := m.Spawn(func(ctx context.Context) (err error) {
		log, err = file.ReadFile(ctx, "/data/log")
		return err
	}).Await(ctx)
	check(t, err)
	return log
}

func (m *member) put(ctx context.Context, key string, value io.Reader) int {
	w := httptest.NewRecorder()
	m.api.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPut, "/keys/"+key, value))
	return w.Code
}

func TestANodeThatHasLostAcknowledgedEntriesStops(t *testing.T) {
	asynctest.Run(t, func(ctx context.Context) error {
		members := newMembers(ctx)
		leader, follower := members[0], members[1]
		leader.start()
		follower.start()
		for leader.api == nil || leader.put(ctx, "first", http.NoBody) != http.StatusNoContent {
			check(t, async.Sleep(ctx, time.Second))
		}
		if leader.node.Leader() != leader.id {
			leader, follower = follower, leader
		}
		before := follower.readLog(ctx, t)
		if status := leader.put(ctx, "key", strings.NewReader("value")); status != http.StatusNoContent {
			t.Fatalf("the answer is %d", status)
		}
		follower.task.Cancel()
		_, _ = follower.task.Await(ctx)
		_, err := follower.Spawn(func(ctx context.Context) error { return file.WriteFile(ctx, "/data/log", before, 0o600) }).Await(ctx)
		check(t, err)
		follower.start()
		_, err = async.Timeout(ctx, time.Minute, follower.task.Await)
		if err == nil || !strings.Contains(err.Error(), "start the other two nodes") {
			t.Fatalf("the node ended with %v", err)
		}
		return nil
	})
}

// upload is a request's body. It counts the bodies that have been read to their end.
type upload struct {
	io.Reader
	read *int
}

func (u upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err == io.EOF {
		*u.read++
	}
	return n, err
}

// putAll puts count large values at once. It returns how many got each status, and the most that were in memory together.
func (m *member) putAll(ctx context.Context, t *testing.T, count, size int) (statuses map[int]int, most int) {
	statuses = map[int]int{}
	read, stored := 0, 0
	check(t, async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for i := range count {
			g.Spawn(func(ctx context.Context) error {
				statuses[m.put(ctx, fmt.Sprint(i), upload{strings.NewReader(strings.Repeat("x", size)), &read})]++
				most = max(most, read-stored)
				stored++
				return nil
			})
		}
		return nil
	}))
	return statuses, most
}

func TestABurstOfLargeValuesIsStoredOnceEachAndAFewAtATime(t *testing.T) {
	const count, size = 100, 2 * smallValue
	slow := simnet.Link{MinDelay: 110 * time.Millisecond, MaxDelay: 110 * time.Millisecond} // A write then outlasts its first retry.
	asynctest.Run(t, func(ctx context.Context) error {
		members := newMembers(ctx)
		for _, m := range members {
			m.start()
		}
		check(t, async.Sleep(ctx, 10*time.Second))
		for i, m := range members {
			next := members[(i+1)%clusterSize]
			m.SetLink(next.Host, slow)
			next.SetLink(m.Host, slow)
		}
		for _, m := range members {
			if statuses, most := m.putAll(ctx, t, count, size); statuses[http.StatusNoContent] != count || most > maxLarge {
				t.Errorf("the answers are %v, and %d values were in memory together", statuses, most)
			}
		}
		if got, limit := len(members[0].readLog(ctx, t)), clusterSize*count*size*14/10; got > limit { // Base64 adds a third.
			t.Errorf("the log has %d bytes; want at most %d", got, limit)
		}
		return nil
	})
}

func TestABurstWithoutAMajorityIsRefusedPromptly(t *testing.T) {
	asynctest.Run(t, func(ctx context.Context) error {
		m := newMembers(ctx)[0]
		m.start()
		check(t, async.Sleep(ctx, time.Second))
		start := async.Now(ctx)
		statuses, _ := m.putAll(ctx, t, 100, 2*smallValue)
		if took := async.Now(ctx).Sub(start); statuses[http.StatusServiceUnavailable] != 100 || took > 3*requestTimeout {
			t.Errorf("the answers are %v, after %v", statuses, took)
		}
		return nil
	})
}

func TestARequestGoesOnAsSoonAsThereIsALeader(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1) // Raft draws its election timeouts from crypto/rand.
	asynctest.Run(t, func(ctx context.Context) error {
		members := newMembers(ctx)
		members[0].start()
		check(t, async.Sleep(ctx, time.Second))
		// By then the request's next retry is as late as its timeout.
		async.RunningLoop(ctx).CallLater(1500*time.Millisecond, members[1].start)
		if status := members[0].put(ctx, "key", http.NoBody); status != http.StatusNoContent {
			t.Errorf("the answer is %d", status)
		}
		return nil
	})
}
