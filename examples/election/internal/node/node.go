// Package node is one member of a cluster that elects a leader, by the rules of Raft without its log.
//
// Time is divided into numbered terms. A node that hears from no leader stands in the next term, and leads it if a
// majority votes for it. A node votes once a term, and any two majorities share a node, so no term has two leaders.
//
// A node's tasks share its state with no lock: nothing in this file awaits between reading the state and changing it.
package node

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

const (
	heartbeatInterval = 50 * time.Millisecond
	// A node stands after hearing nothing for between one and two times this. The spread breaks ties.
	electionTimeout = 150 * time.Millisecond
)

// Disk is what a node must remember through a restart. A real service would sync it to a file before each reply.
type Disk struct {
	Term     uint64
	Voted    bool // in Term
	VotedFor int
}

// Config describes a node.
type Config struct {
	ID      int      // its index in Cluster
	Cluster []string // the address of every node, at most 256 of them
	Disk    *Disk
	OnLead  func(term uint64) // called when it has won an election; it must not await

	// ForgetVote plants a mistake: a node that restarts remembers its term, but not its vote.
	ForgetVote bool
}

type role int

const (
	follower role = iota
	candidate
	leader
)

type node struct {
	Config
	peers    []*peer // by ID; nil for this node
	role     role
	votes    map[int]bool // as a candidate
	deadline time.Time    // for hearing from a leader
}

// Run takes part in elections until ctx ends, and then returns its error. The other nodes reach this one through l,
// which Run closes.
func Run(ctx context.Context, l *stream.Listener, cfg Config) error {
	defer l.Close()
	if cfg.ForgetVote {
		cfg.Disk.Voted = false
	}
	n := &node{Config: cfg, peers: make([]*peer, len(cfg.Cluster))}
	n.putOffElection(ctx)
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		for id, address := range cfg.Cluster {
			if id != cfg.ID {
				n.peers[id] = newPeer(ctx, address)
				g.Spawn(n.peers[id].run, async.Named(fmt.Sprintf("node-%d to node-%d", cfg.ID, id)))
			}
		}
		g.Spawn(func(ctx context.Context) error { return stream.Serve(ctx, l, n.listen) })
		return n.keepTime(ctx)
	})
}

// keepTime does all that a node does unasked. Any message may be lost, so a candidate repeats itself as a leader does.
func (n *node) keepTime(ctx context.Context) error {
	for {
		if n.role != leader && !async.Now(ctx).Before(n.deadline) {
			n.stand(ctx)
		}
		pause := min(heartbeatInterval, n.deadline.Sub(async.Now(ctx)))
		switch n.role {
		case leader:
			n.broadcast(heartbeat)
			pause = heartbeatInterval
		case candidate:
			n.broadcast(voteRequest)
		case follower:
		}
		if err := async.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (n *node) putOffElection(ctx context.Context) {
	spread := time.Duration(async.Rand(ctx).Int64N(int64(electionTimeout)))
	n.deadline = async.Now(ctx).Add(electionTimeout + spread)
}

func (n *node) stand(ctx context.Context) {
	*n.Disk = Disk{Term: n.Disk.Term + 1, Voted: true, VotedFor: n.ID}
	n.role, n.votes = candidate, map[int]bool{}
	n.putOffElection(ctx)
	n.count(n.ID)
}

func (n *node) count(voter int) {
	n.votes[voter] = true
	if len(n.votes) > len(n.Cluster)/2 {
		n.role = leader
		n.OnLead(n.Disk.Term)
		n.broadcast(heartbeat)
	}
}

func (n *node) handle(ctx context.Context, m message) {
	disk := n.Disk
	if m.term < disk.Term {
		n.send(m.from, newerTerm)
		return
	}
	if m.term > disk.Term {
		if n.role == leader {
			n.putOffElection(ctx)
		}
		*disk, n.role = Disk{Term: m.term}, follower
	}
	switch m.kind {
	case heartbeat:
		n.role = follower
		n.putOffElection(ctx)
	case voteRequest:
		if !disk.Voted || disk.VotedFor == m.from {
			disk.Voted, disk.VotedFor = true, m.from
			n.putOffElection(ctx)
			n.send(m.from, vote)
		}
	case vote:
		if n.role == candidate {
			n.count(m.from)
		}
	case newerTerm: // its term has said it all
	}
}

func (n *node) send(to int, k kind) {
	n.peers[to].post(message{kind: k, from: n.ID, term: n.Disk.Term})
}

func (n *node) broadcast(k kind) {
	for id := range n.peers {
		if id != n.ID {
			n.send(id, k)
		}
	}
}
