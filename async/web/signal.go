package web

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

var serverClosed = scope.NewReason(context.Canceled, http.ErrServerClosed)

// signal is a step of a shutdown that contexts can end with. Any goroutine may call its methods.
//
// A context.AfterFunc for each context would not do: it runs later, on a goroutine, so a simulation would not replay.
type signal struct {
	mu       sync.Mutex
	fired    bool
	scopes   container.List[*scope.Scope] // those that are live, oldest first
	byParent map[context.Context]*scope.Scope
}

// until returns a scope of l that ends when ctx does, or when s fires. Calls with one ctx share a scope, so that a handler
// which makes one for each of its events does not grow.
func (s *signal) until(ctx context.Context, l *sched.Loop) context.Context {
	shared := reflect.TypeOf(ctx).Kind() == reflect.Pointer // Another kind might panic as the key of a map.
	if shared {
		s.mu.Lock()
		known := s.byParent[ctx]
		s.mu.Unlock()
		if known != nil {
			return known
		}
	}
	node := &container.Node[*scope.Scope]{Value: l.Tree().Open(ctx)}
	s.mu.Lock()
	fired := s.fired
	s.scopes.PushBack(node)
	if shared {
		if s.byParent == nil {
			s.byParent = map[context.Context]*scope.Scope{}
		}
		s.byParent[ctx] = node.Value
	}
	s.mu.Unlock()
	context.AfterFunc(node.Value, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.scopes.Remove(node)
		if shared {
			delete(s.byParent, ctx)
		}
	})
	if fired {
		node.Value.Cancel(serverClosed)
	}
	return node.Value
}

// fire ends the scopes of until, also those that it returns later.
func (s *signal) fire() {
	s.mu.Lock()
	s.fired = true
	scopes := slices.Collect(s.scopes.All())
	s.mu.Unlock()
	for _, live := range scopes {
		live.Cancel(serverClosed)
	}
}
