package container

import "iter"

// This file is an intrusive doubly linked list: its nodes live inside their values, so nothing here allocates.

// Node is a place in at most one List.
type Node[T any] struct {
	prev, next *Node[T]
	Value      T
}

// Linked reports whether n is in a list.
func (n *Node[T]) Linked() bool { return n.next != nil }

// List is a ring of nodes, one word large. The zero value is empty.
type List[T any] struct{ head *Node[T] }

// Empty reports whether the list has no node.
func (l *List[T]) Empty() bool { return l.head == nil }

// Front returns the first node, or nil.
func (l *List[T]) Front() *Node[T] { return l.head }

// PushBack appends n, which must not be in a list.
func (l *List[T]) PushBack(n *Node[T]) {
	head := l.head
	if head == nil {
		n.prev, n.next, l.head = n, n, n
		return
	}
	n.prev, n.next = head.prev, head
	head.prev.next, head.prev = n, n
}

// Remove takes n out of l. It does nothing if n is in no list.
func (l *List[T]) Remove(n *Node[T]) {
	switch n.next {
	case nil:
		return
	case n:
		l.head = nil
	default:
		n.prev.next, n.next.prev = n.next, n.prev
		if l.head == n {
			l.head = n.next
		}
	}
	n.prev, n.next = nil, nil
}

// All yields the values from first to last. The list must not change meanwhile.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for n := l.head; n != nil; n = n.next {
			if !yield(n.Value) || n.next == l.head {
				return
			}
		}
	}
}
