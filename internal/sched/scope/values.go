package scope

import (
	"context"
	"reflect"
)

// env is what a scope inherits. It never changes, and a child shares its parent's unless the two differ. It does not
// lead back to the parent, so a chain of tasks that each start the next keeps none of the finished ones.
type env struct {
	tree       *Tree
	values     context.Context
	remembered *[maxKeys]any // the values of the remembered keys, or nil if all are nil
	foreign    *ForeignRoot  // the foreign context at the root, if any
	deadline   *Deadline     // the earliest above or at the scope, if any
}

// Key names a context key that has been passed to Remember.
type Key int

const maxKeys = 3

var rememberedKeys = make([]any, 0, maxKeys)

// Remember makes every scope answer key in constant time, however long the chain of contexts above it is. It is for the
// keys that aio looks up for each task, and is called only while packages are initialised.
func Remember(key any) Key {
	n := len(rememberedKeys)
	rememberedKeys = rememberedKeys[:n+1]
	rememberedKeys[n] = key
	return Key(n)
}

// RememberKeyOf is Remember for the private key of another package, which lookup asks its argument for.
func RememberKeyOf(lookup func(context.Context)) Key {
	r := &keyRecorder{Context: context.Background()}
	lookup(r)
	return Remember(r.key)
}

// In returns the value that ctx has for k.
func (k Key) In(ctx context.Context) any { return ctx.Value(rememberedKeys[k]) }

type keyRecorder struct {
	context.Context
	key any
}

func (r *keyRecorder) Value(key any) any {
	r.key = key
	return nil
}

// newEnv returns an env that has the values of ctx.
func (t *Tree) newEnv(ctx context.Context) *env {
	e := &env{tree: t, values: ctx}
	e.remember()
	return e
}

// remember looks the remembered keys up in e.values.
func (e *env) remember() {
	if s, ok := e.values.(*Scope); ok {
		e.remembered = s.env.remembered
		return
	}
	for i, key := range rememberedKeys {
		value := e.values.Value(key)
		if value == nil {
			continue
		}
		if e.remembered == nil {
			e.remembered = new([maxKeys]any)
		}
		e.remembered[i] = value
	}
}

// with returns a copy of e in which key has the given value.
func (e *env) with(key Key, value any) *env {
	changed := *e
	changed.remembered = new([maxKeys]any)
	if e.remembered != nil {
		*changed.remembered = *e.remembered
	}
	changed.remembered[key] = value
	return &changed
}

func (e *env) value(key any) any {
	for i, remembered := range rememberedKeys {
		if key != remembered {
			continue
		}
		if e.remembered == nil {
			return nil
		}
		return e.remembered[i]
	}
	return e.values.Value(key)
}

var withoutCancelType = reflect.TypeOf(context.WithoutCancel(context.Background()))

// WithoutCancel is context.WithoutCancel, except that calls on its own result add no layer.
func WithoutCancel(ctx context.Context) context.Context {
	if reflect.TypeOf(ctx) == withoutCancelType {
		return ctx
	}
	return context.WithoutCancel(ctx)
}

// detachedEnv is newEnv for a ctx that never ends. If that is just a context.WithoutCancel of a scope, the result leaves
// the scope out, so that a chain of detached tasks does not grow.
func (t *Tree) detachedEnv(ctx context.Context) *env {
	if reflect.TypeOf(ctx) != withoutCancelType {
		return t.newEnv(ctx)
	}
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	if s == nil || ctx != context.WithoutCancel(s) {
		return t.newEnv(ctx)
	}
	return &env{tree: t, values: WithoutCancel(s.env.values), remembered: s.env.remembered}
}
