// Package node is one member of a replicated key-value store.
//
// Package raft decides what to store, send and apply, and does none of it. A node's tasks do, and they share raft's state
// machine and the store's maps with no lock.
package node

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/task"
)

// A leader sends a heartbeat at every tick. A follower that hears none for one to two times electionTicks starts an
// election.
const (
	tick          = 50 * time.Millisecond
	electionTicks = 6
)

// Bug is a mistake that can be planted in a node, for a test to find.
type Bug string

// The bugs.
const (
	StaleRead Bug = "stale-read" // a node that believes it leads answers a read without asking the others
	NoSync    Bug = "no-sync"    // a node answers for log entries that it has written, but not synced
)

// Config describes a node.
type Config struct {
	ID      uint64   // from 1
	Cluster []string // the address at which each node hears from the others, in the order of their IDs
	Folder  string   // for its log
	Bug     Bug
}

// Node is a running member. Its methods are for the tasks of its loop.
type Node struct {
	Config
	raft    *raft.RawNode
	memory  *raft.MemoryStorage // the log, as raft reads it
	log     *diskLog
	peers   map[uint64]*peer
	changed *lock.Event             // raft may have something to do
	elected *async.Future[struct{}] // It is settled, and replaced, when the node hears of a new leader.
	broken  error                   // why raft cannot go on
	store

	// proposed has the term in which this node, as the leader, put a request in the log, until it has applied the request.
	proposed map[string]uint64
}

// Run restores a node from its folder, and runs it and serve until ctx ends or one of them fails. A disk error is such a
// failure: the node no longer knows what its log holds, so it has to be started again. The caller keeps other processes
// out of the folder.
func Run(ctx context.Context, cfg Config, serve func(context.Context, *Node) error) error {
	listener, err := stream.Listen(ctx, "tcp", cfg.Cluster[cfg.ID-1])
	if err != nil {
		return err
	}
	defer listener.Close()
	n, err := restore(ctx, cfg)
	if err != nil {
		return err
	}
	defer n.log.close()
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		for i, address := range cfg.Cluster {
			if id := uint64(i + 1); id != cfg.ID {
				n.peers[id] = newPeer(ctx, address)
				g.Spawn(n.peers[id].run, n.named(fmt.Sprint("sender to n", id)))
			}
		}
		g.Spawn(func(ctx context.Context) error { return stream.Serve(ctx, listener, n.receive) }, n.named("listener"))
		g.Spawn(n.keepTime, n.named("ticker"))
		g.Spawn(func(ctx context.Context) error { return serve(ctx, n) }, n.named("service"))
		return n.work(ctx)
	})
}

func (n *Node) named(role string) task.Option {
	return async.Named(fmt.Sprintf("n%d's %s", n.ID, role))
}

func restore(ctx context.Context, cfg Config) (*Node, error) {
	n := &Node{
		Config: cfg, memory: raft.NewMemoryStorage(), peers: map[uint64]*peer{}, changed: lock.NewEvent(ctx),
		elected: async.NewFuture[struct{}](ctx), store: newStore(), proposed: map[string]uint64{},
	}
	// The members never change, so every node starts from the same snapshot, which names them and holds no data.
	members := &raftpb.ConfState{}
	for i := range cfg.Cluster {
		members.Voters = append(members.Voters, uint64(i+1))
	}
	first := &raftpb.SnapshotMetadata{ConfState: members, Index: new(uint64(1)), Term: new(uint64(1))}
	err := n.memory.ApplySnapshot(&raftpb.Snapshot{Metadata: first})
	if err != nil {
		return nil, err
	}
	n.log, err = openLog(ctx, cfg.Folder, n.memory)
	if err != nil {
		return nil, err
	}
	n.log.skipSync = cfg.Bug == NoSync
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID: cfg.ID, Storage: n.memory, HeartbeatTick: 1, ElectionTick: electionTicks, PreVote: true,
		MaxSizePerMsg: MaxValue, MaxInflightMsgs: outboxSize / 2, MaxInflightBytes: 8 * MaxValue,
		MaxUncommittedEntriesSize: 32 * MaxValue, Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	// A new cluster has no leader to wait for, so its first node starts an election at once.
	if err == nil && cfg.ID == 1 && n.raft.BasicStatus().GetTerm() == 0 {
		err = n.raft.Campaign()
	}
	if err != nil {
		n.log.close()
		return nil, err
	}
	return n, nil
}

func (n *Node) keepTime(ctx context.Context) error {
	for {
		if err := async.Sleep(ctx, tick); err != nil {
			return err
		}
		n.raft.Tick()
		n.changed.Set()
	}
}

// step hands raft a message. One that raft refuses is as good as lost.
func (n *Node) step(m *raftpb.Message) {
	// Raft panics when a message shows that the log has lost entries. That must stop the node, and not only the calling task.
	defer func() {
		if reason := recover(); reason != nil {
			n.broken = fmt.Errorf("raft cannot go on (%v); %s", reason, runTheOthers)
		}
	}()
	status := n.raft.BasicStatus()
	if m.GetType() != raftpb.MsgProp || status.RaftState != raft.StateLeader {
		_ = n.raft.Step(m)
		return
	}
	// A slow request is submitted again. To log it again would make every request slower still.
	id := string(m.GetContext())
	if !n.stored[id] && n.proposed[id] != status.GetTerm() && n.raft.Step(m) == nil {
		n.proposed[id] = status.GetTerm()
	}
}

// work does what raft asks for. Requests that arrive during one Sync share the next.
func (n *Node) work(ctx context.Context) error {
	for {
		for n.broken == nil && !n.raft.HasReady() {
			n.changed.Clear()
			if err := n.changed.Wait(ctx); err != nil {
				return err
			}
		}
		if n.broken != nil {
			return n.broken
		}
		ready := n.raft.Ready()
		// The messages promise that this state is on disk, so it is saved before they are sent.
		if err := n.log.save(ready); err != nil {
			return err
		}
		for _, m := range ready.Messages {
			n.peers[m.GetTo()].post(m)
		}
		if err := n.apply(ready); err != nil {
			return err
		}
		if ready.SoftState != nil && ready.Lead != raft.None {
			_ = n.elected.SetResult(struct{}{})
			n.elected = async.NewFuture[struct{}](ctx)
		}
		maps.DeleteFunc(n.proposed, func(id string, _ uint64) bool { return n.stored[id] })
		n.raft.Advance(ready)
	}
}
