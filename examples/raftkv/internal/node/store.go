package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/aio/aio/async"
)

// MaxValue is the most bytes that a key and its value may have together.
const MaxValue = 1 << 20

// A request is submitted again after a wait that doubles from firstRetry to maxRetry.
const (
	firstRetry = 200 * time.Millisecond
	maxRetry   = 2 * time.Second
)

// ErrTooLarge is the error of a Put past MaxValue.
var ErrTooLarge = errors.New("a key and its value may have 1 MiB together")

// store is the replicated state, and the requests that wait for it.
type store struct {
	values   map[string][]byte
	stored   map[string]bool                    // the IDs of the commands that values reflects
	applied  uint64                             // the index of the last entry that values reflects
	reads    []raft.ReadState                   // each may be answered once its index has been applied
	requests map[string]*async.Future[struct{}] // by ID
}

// command is the data of a log entry. The key is bytes because JSON would alter a string that is not UTF-8.
type command struct {
	Request    string
	Key, Value []byte
}

func newStore() store {
	return store{values: map[string][]byte{}, stored: map[string]bool{}, requests: map[string]*async.Future[struct{}]{}}
}

// Put returns nil once a majority has the value on disk. If ctx ends first, the value may or may not be stored, now or
// later. Without a majority it waits for ever, so ctx needs a timeout.
func (n *Node) Put(ctx context.Context, key string, value []byte) error {
	if len(key)+len(value) > MaxValue {
		return ErrTooLarge
	}
	return n.request(ctx, func(id string) error {
		data, err := json.Marshal(command{Request: id, Key: []byte(key), Value: value})
		if err != nil {
			return err
		}
		return n.raft.Propose(data)
	})
}

// Get returns a value at least as new as that of any Put that has returned, on any node. As for Put, ctx needs a timeout.
func (n *Node) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	if n.Bug != StaleRead || n.Leader() != n.ID {
		err = n.request(ctx, func(id string) error {
			n.raft.ReadIndex([]byte(id))
			return nil
		})
	}
	if err != nil {
		return nil, false, err
	}
	value, found = n.values[key]
	return value, found, nil
}

// Leader returns the ID of the node that n believes to lead, or zero.
func (n *Node) Leader() uint64 { return n.raft.BasicStatus().Lead }

// request has submit hand something to raft under a new ID, and waits until apply comes to that ID. Raft drops what it
// gets while there is no leader, and may lose the rest, so request submits again for as long as it waits.
func (n *Node) request(ctx context.Context, submit func(id string) error) error {
	// The ID is random because a counter would repeat, after a restart, those that are still in the log.
	id := fmt.Sprintf("%d-%x", n.ID, async.Rand(ctx).Uint64())
	done := async.NewFuture[struct{}](ctx)
	n.requests[id] = done
	defer delete(n.requests, id)
	goOn := func() error { return nil }
	for limit := firstRetry; !done.IsDone(); limit = min(2*limit, maxRetry) {
		err := submit(id)
		if err != nil && !errors.Is(err, raft.ErrProposalDropped) {
			return err
		}
		n.changed.Set()
		if err := async.Select(ctx, async.DoneCase(done, goOn), async.TimerCase(limit, goOn)); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) apply(ready raft.Ready) error {
	for _, entry := range ready.CommittedEntries {
		s.applied = entry.GetIndex()
		if len(entry.GetData()) == 0 { // a new leader's first entry
			continue
		}
		var c command
		if err := json.Unmarshal(entry.GetData(), &c); err != nil {
			return fmt.Errorf("log entry %d: %w", entry.GetIndex(), err)
		}
		if s.stored[c.Request] { // It was submitted twice, and must not undo a write that came between.
			continue
		}
		s.stored[c.Request] = true
		s.values[string(c.Key)] = c.Value
		s.answer(c.Request)
	}
	s.reads = slices.DeleteFunc(append(s.reads, ready.ReadStates...), func(read raft.ReadState) bool {
		if read.Index > s.applied {
			return false
		}
		s.answer(string(read.RequestCtx))
		return true
	})
	return nil
}

func (s *store) answer(id string) {
	if done := s.requests[id]; done != nil {
		_ = done.SetResult(struct{}{}) // A read that was submitted twice may be answered twice.
	}
}
