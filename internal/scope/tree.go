package scope

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/list"
)

// Host is the loop that a Tree serves. Any goroutine may call its methods.
type Host interface {
	// Deliver runs b on the loop: at once if the caller is there.
	Deliver(b Batch)
	// ForeignEnded is called on a goroutine of its own when a foreign context ends. The host either calls notice, which
	// ends the scopes under that context, or sees to it that the loop calls Poll.
	ForeignEnded(notice func())
}

// Tree is the scopes of one loop.
type Tree struct {
	host  Host
	epoch time.Time // deadlines count from here

	delivering atomic.Int32 // calls of deliver that are under way

	mu     sync.Mutex
	byDone map[<-chan struct{}]*link
	links  list.List[*link] // the same in the order of their creation, since map order must not reach the schedule
}

// mark is one end of a scope. The tree is a doubly linked list of these, nested like brackets: everything between a
// scope's two marks is under it. So taking one out hands its children to the scope around it in constant time, and
// cancelling one is a walk along the list, however deep the tree.
type mark struct {
	prev, next *mark
	scope      *Scope // nil in a closing mark
}

type treeKey struct{}

// Init readies the zero Tree.
func (t *Tree) Init(host Host, epoch time.Time) { t.host, t.epoch = host, epoch }

// Host returns what Init was given.
func (t *Tree) Host() Host { return t.host }

// deliver hands the host the scopes that end ends.
func (t *Tree) deliver(end func() Batch) {
	t.delivering.Add(1)
	defer t.delivering.Add(-1)
	if b := end(); b.first != nil {
		t.host.Deliver(b)
	}
}

// AwaitDeliveries returns once the host has been given every scope that another goroutine has ended.
func (t *Tree) AwaitDeliveries() {
	for t.delivering.Load() > 0 {
		runtime.Gosched()
	}
}

// TreeOf returns the tree that ctx names, or nil.
func TreeOf(ctx context.Context) *Tree {
	if s, ok := ctx.(*Scope); ok {
		return s.env.tree
	}
	if ctx == nil {
		return nil
	}
	t, _ := ctx.Value(treeKey{}).(*Tree)
	return t
}

// Bind returns a context that is ctx, except that it names t.
func (t *Tree) Bind(ctx context.Context) context.Context { return context.WithValue(ctx, treeKey{}, t) }

// Open returns a new scope that has the values of ctx and ends when ctx does.
func (t *Tree) Open(ctx context.Context) *Scope {
	s := new(Scope)
	t.attach(s, ctx, nil, true)
	return s
}

// OpenLoose is Open for a scope that lives on when the one above it retires.
func (t *Tree) OpenLoose(ctx context.Context) *Scope {
	s := new(Scope)
	t.attach(s, ctx, nil, false)
	return s
}

// Find returns the scope of t that ends exactly when ctx does, if ctx is one or only adds values to one.
func (t *Tree) Find(ctx context.Context) *Scope {
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	if s == nil || s.env.tree != t {
		return nil
	}
	if done := ctx.Done(); done == nil || s.mirror.Load() == nil || done != s.mirror.Load().done {
		return nil
	}
	return s
}

// attach puts s under ctx. If d is not nil, s is its scope.
func (t *Tree) attach(s *Scope, ctx context.Context, d *Deadline, tied bool) {
	s.open.scope = s
	parent, direct := ctx.(*Scope)
	if direct && parent.env.tree == t {
		s.inherit(parent.env, d)
	} else if parent = t.Find(ctx); parent != nil {
		e := *parent.env
		e.values = ctx
		s.inherit(&e, d)
	} else {
		t.attachForeign(s, ctx, d)
		return
	}
	t.mu.Lock()
	if s.insertUnder(parent) && tied {
		s.tiedTo = parent
		parent.ties++
	}
	t.mu.Unlock()
}

func (s *Scope) inherit(e *env, d *Deadline) {
	if d != nil && d.real && (e.deadline == nil || d.at < e.deadline.at) {
		d.env = *e
		d.env.deadline, e = d, &d.env
	}
	s.env = e
}

// insertUnder makes s the last child of parent, or else ends it as parent has ended.
func (s *Scope) insertUnder(parent *Scope) (live bool) {
	if e := parent.ending.Load(); e != nil {
		s.ending.Store(e)
		return false
	}
	s.makeRoot()
	parent.adopt(s)
	return true
}

// adopt puts child, with all that is under it, last under s.
func (s *Scope) adopt(child *Scope) {
	last := s.close.prev
	last.next, child.open.prev = &child.open, last
	child.close.next, s.close.prev = &s.close, &child.close
}

func (s *Scope) makeRoot() { s.open.next, s.close.prev = &s.close, &s.open }

// cut takes the marks from first to last out of the list.
func cut(first, last *mark) {
	if first.prev != nil {
		first.prev.next = last.next
	}
	if last.next != nil {
		last.next.prev = first.prev
	}
	first.prev, last.next = nil, nil
}

// End ends s and everything under it. The caller delivers the batch.
func (s *Scope) End(e *Ending) (b Batch) {
	if s.Ended() {
		return b
	}
	s.env.tree.mu.Lock()
	defer s.unlock()
	if s.ending.Load() == nil {
		b = s.endSubtree(e)
	}
	return b
}

// Exit ends s and everything under it because the code that opened it is done. The caller is on the loop, or has shown
// s to nobody.
func (s *Scope) Exit() { s.finish(false) }

// Retire is Exit, except that the loose scopes right under s live on under its parent.
func (s *Scope) Retire() { s.finish(true) }

func (s *Scope) finish(alone bool) {
	if s.Ended() {
		return
	}
	var b Batch
	s.env.tree.mu.Lock()
	switch {
	case s.ending.Load() != nil: // its marks now belong to the batch, so they must not even be read
	case s.open.next == &s.close && s.watchers.Empty(): // nearly always
		cut(&s.open, &s.close)
		s.setEnding(s.orExpired(Cancelled, new(moment)))
	default:
		if alone {
			s.leaveLooseBehind()
		}
		b = s.endSubtree(Cancelled)
	}
	s.unlock()
	b.Run()
}

// leaveLooseBehind takes s out of the tree, with the scopes that are tied to it and no others. There are seldom any: it
// takes another task or goroutine that is in a call on the ctx of a task as that returns.
func (s *Scope) leaveLooseBehind() {
	var tied []*Scope
	for m := s.open.next; len(tied) < s.ties; m = m.scope.close.next {
		if m.scope.tiedTo == s {
			tied = append(tied, m.scope)
		}
	}
	cut(&s.open, &s.open)
	cut(&s.close, &s.close)
	s.makeRoot()
	for _, child := range tied {
		cut(&child.open, &child.close)
		s.adopt(child)
	}
}

// unlock releases Tree.mu after s has ended, and lets go of the foreign context if s was the last under it.
func (s *Scope) unlock() {
	t := s.env.tree
	stop := t.dropIfUnused(s.env.foreign)
	t.mu.Unlock()
	if stop != nil {
		stop()
	}
}

// endSubtree runs under Tree.mu. It chains the opening marks into the batch.
func (s *Scope) endSubtree(e *Ending) Batch {
	cut(&s.open, &s.close)
	var last *mark
	var now moment
	for m, next := &s.open, (*mark)(nil); m != nil; m = next {
		next, m.prev, m.next = m.next, nil, nil
		if m.scope == nil {
			continue
		}
		m.scope.setEnding(m.scope.orExpired(e, &now))
		if last != nil {
			last.next = m
		}
		last = m
	}
	return Batch{&s.open}
}

// orExpired returns e, unless s has a deadline that has passed: that came first, even if nobody has looked.
func (s *Scope) orExpired(e *Ending, now *moment) *Ending {
	if d := s.env.deadline; d != nil && d.at <= now.since(s.env.tree.epoch) {
		return Expired
	}
	return e
}

func (s *Scope) setEnding(e *Ending) {
	if s.tiedTo != nil {
		s.tiedTo.ties--
		s.tiedTo = nil
	}
	s.ending.Store(e)
	if m := s.mirror.Load(); m != nil {
		m.fire(e)
	}
}
