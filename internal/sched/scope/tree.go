package scope

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/turn"
)

// Host is the loop that a Tree serves. Any goroutine may call its methods.
type Host interface {
	// Deliver runs b on the loop: at once if the caller is there.
	Deliver(b Batch)
	// ForeignEnded is called on a goroutine of its own when a foreign context ends. The host sees to it that root.Poll
	// or Tree.Poll is called.
	ForeignEnded(root *ForeignRoot)
}

// Tree is the scopes of one loop.
type Tree struct {
	host  Host
	clock *turn.Clock

	delivering atomic.Int32 // calls of deliver that are under way

	mu     sync.Mutex
	byDone map[<-chan struct{}]*ForeignRoot
	roots  container.List[*ForeignRoot] // the same in the order of their creation, since map order must not reach the schedule
	serial uint64                       // how many foreign roots there have been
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
func (t *Tree) Init(host Host, clock *turn.Clock) { t.host, t.clock = host, clock }

// Host returns what Init was given.
func (t *Tree) Host() Host { return t.host }

// deliver calls end, and hands the host the scopes that it has ended.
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

// Open returns a new scope that has the values of ctx and ends when ctx does. Such a scope is tied to the one above it.
func (t *Tree) Open(ctx context.Context) *Scope {
	s := new(Scope)
	t.attach(s, ctx, &placement{tied: true})
	return s
}

// OpenLoose is Open for a scope that lives on when the one above it retires, as a task does when its starter returns.
func (t *Tree) OpenLoose(ctx context.Context) *Scope {
	s := new(Scope)
	t.attach(s, ctx, &placement{})
	return s
}

// OpenLooseWith is OpenLoose for a scope that has one more value. Unlike a context.WithValue, that does not keep ctx
// in memory.
func (t *Tree) OpenLooseWith(ctx context.Context, key Key, value any) *Scope {
	s := new(Scope)
	t.attach(s, ctx, &placement{key: key, value: value})
	return s
}

// Find returns the scope of t that ends exactly when ctx does, if ctx is one or only adds values to one.
func (t *Tree) Find(ctx context.Context) *Scope {
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	if s == nil || s.env.tree != t {
		return nil
	}
	if done := ctx.Done(); done == nil || s.standard.Load() == nil || done != s.standard.Load().done {
		return nil
	}
	return s
}

// placement is what sets a new scope apart from the context that it is opened under.
type placement struct {
	tied     bool      // The scope may not outlive its parent.
	deadline *Deadline // If it is not nil, the new scope is the one inside it.
	key      Key
	value    any // If it is not nil, the scope has it under key.
}

// attach puts s under ctx.
func (t *Tree) attach(s *Scope, ctx context.Context, p *placement) {
	s.open.scope = s
	parent, direct := ctx.(*Scope)
	if direct && parent.env.tree == t {
		s.inherit(parent.env, p)
	} else {
		parent = t.Find(ctx)
		if parent == nil {
			t.attachForeign(s, ctx, p)
			return
		}
		e := t.newEnv(ctx)
		e.foreign, e.deadline = parent.env.foreign, parent.env.deadline
		s.inherit(e, p)
	}
	t.mu.Lock()
	if s.insertUnder(parent) && p.tied {
		s.tiedTo = parent
		parent.ties++
	}
	t.mu.Unlock()
}

func (s *Scope) inherit(e *env, p *placement) {
	if p.value != nil {
		e = e.with(p.key, p.value)
	}
	if d := p.deadline; d != nil && (e.deadline == nil || d.at < e.deadline.at) {
		d.env = *e
		d.env.deadline = d
		e = &d.env
	}
	s.env = e
}

// insertUnder makes s the last child of parent, or else ends it as parent has ended.
func (s *Scope) insertUnder(parent *Scope) (live bool) {
	if reason := parent.reason.Load(); reason != nil {
		s.reason.Store(reason)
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
func (s *Scope) End(reason *Reason) (b Batch) {
	if s.Ended() {
		return b
	}
	s.env.tree.mu.Lock()
	defer s.unlock()
	if s.reason.Load() == nil {
		b = s.endSubtree(reason)
	}
	return b
}

// Exit ends s and everything under it because the code that opened it is done. The caller is on the loop, or has shown
// s to nobody.
func (s *Scope) Exit() { s.finish(false) }

// Retire is Exit, except that the loose scopes right under s live on under its parent.
func (s *Scope) Retire() { s.finish(true) }

func (s *Scope) finish(spareLoose bool) {
	if s.Ended() {
		return
	}
	var b Batch
	s.env.tree.mu.Lock()
	switch {
	case s.reason.Load() != nil: // Its marks now belong to a batch, so they must not even be read.
	case s.open.next == &s.close && s.watchers.Empty(): // This is the usual case.
		cut(&s.open, &s.close)
		s.setReason(s.orExpired(Cancelled, new(moment)))
	default:
		if spareLoose {
			s.releaseLooseScopes()
		}
		b = s.endSubtree(Cancelled)
	}
	s.unlock()
	b.Run()
}

// releaseLooseScopes takes s out of the tree, with the scopes that are tied to it and no others. There are seldom any: it
// takes another task or goroutine that is in a call on the ctx of a task as that returns.
func (s *Scope) releaseLooseScopes() {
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
func (s *Scope) endSubtree(reason *Reason) Batch {
	cut(&s.open, &s.close)
	var last *mark
	var now moment
	for m, next := &s.open, (*mark)(nil); m != nil; m = next {
		next, m.prev, m.next = m.next, nil, nil
		if m.scope == nil {
			continue
		}
		m.scope.setReason(m.scope.orExpired(reason, &now))
		if last != nil {
			last.next = m
		}
		last = m
	}
	return Batch{&s.open}
}

// orExpired returns reason, unless s has a deadline that has passed: that came first, even if nobody has looked.
func (s *Scope) orExpired(reason *Reason, now *moment) *Reason {
	if d := s.env.deadline; d != nil && d.passed(now) {
		return Expired
	}
	return reason
}

func (s *Scope) setReason(reason *Reason) {
	if s.tiedTo != nil {
		s.tiedTo.ties--
		s.tiedTo = nil
	}
	s.reason.Store(reason)
	if std := s.standard.Load(); std != nil {
		std.fire(reason)
	}
}
