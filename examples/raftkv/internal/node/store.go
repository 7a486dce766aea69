package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/aio/aio/async"
)

// MaxValue is the most bytes that a key and its value may have together.
const MaxValue = 1 << 20

// A request is submitted again to each new leader, and after a wait that doubles from firstRetry to maxRetry.
const (
	firstRetry = 200 * time.Millisecond
	maxRetry   = 2 * time.Second
)

// ErrTooLarge is the error of a Put past MaxValue.
var ErrTooLarge = errors.New("a key and its value may have 1 MiB together")

// store is the replicated state, and the requests that wait for it.
type store struct {
	values   map[string]Value
	stored   map[string]bool                    // the IDs of the commands that values reflects
	applied  uint64                             // the index of the last entry that values reflects
	reads    []raft.ReadState                   // each may be answered once its index has been applied
	requests map[string]*async.Future[struct{}] // by ID
}

func newStore() store {
	return store{values: map[string]Value{}, stored: map[string]bool{}, requests: map[string]*async.Future[struct{}]{}}
}

// Put returns nil once a majority has the value on disk. If ctx ends first, the value may or may not be stored, now or
// later. Without a majority it waits for ever, so ctx needs a timeout.
func (n *Node) Put(ctx context.Context, key string, value []byte) error {
	if len(key)+len(value) > MaxValue {
		return ErrTooLarge
	}
	id := n.newID(ctx)
	data, err := json.Marshal(command{Request: id, Key: []byte(key), Value: value})
	if err != nil {
		return err
	}
	return n.request(ctx, id, func() {
		n.step(&raftpb.Message{
			Type: raftpb.MsgProp.Enum(), From: new(n.ID), Context: []byte(id), Entries: []*raftpb.Entry{{Data: data}},
		})
	})
}

// Get returns a value at least as new as that of any Put that has returned, on any node. As for Put, ctx needs a timeout.
func (n *Node) Get(ctx context.Context, key string) (value Value, found bool, err error) {
	if n.Bug != StaleRead || n.Leader() != n.ID {
		id := n.newID(ctx)
		err = n.request(ctx, id, func() { n.raft.ReadIndex([]byte(id)) })
	}
	if err != nil {
		return nil, false, err
	}
	value, found = n.values[key]
	return value, found, nil
}

// Leader returns the ID of the node that n believes to lead, or zero.
func (n *Node) Leader() uint64 { return n.raft.BasicStatus().Lead }

// newID names a request. The ID is random because a counter would repeat, after a restart, those that are still in the log.
func (n *Node) newID(ctx context.Context) string {
	return fmt.Sprintf("%d-%x", n.ID, async.Rand(ctx).Uint64())
}

// request has submit hand something to raft, and waits until apply comes to its ID. Raft drops what it gets while there is no
// leader, and may lose the rest, so request submits again for as long as it waits.
func (n *Node) request(ctx context.Context, id string, submit func()) error {
	done := async.NewFuture[struct{}](ctx)
	n.requests[id] = done
	defer delete(n.requests, id)
	goOn := func() error { return nil }
	for limit := firstRetry; !done.IsDone(); limit = min(2*limit, maxRetry) {
		submit()
		n.changed.Set()
		err := async.Select(ctx, async.DoneCase(done, goOn), async.DoneCase(n.elected, goOn), async.TimerCase(limit, goOn))
		if err != nil {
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
		id, key, value, err := parseCommand(entry.GetData())
		if err != nil {
			return fmt.Errorf("log entry %d: %w", entry.GetIndex(), err)
		}
		if s.stored[id] { // Two leaders took it, and it must not undo a write that came between.
			continue
		}
		s.stored[id] = true
		s.values[key] = value
		s.answer(id)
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
