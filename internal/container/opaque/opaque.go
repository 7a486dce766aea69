// Package opaque lets a public type be an internal one, without showing that in its documentation.
//
// The public type is a struct whose only field is an embedded Box, under an unexported alias:
//
//	type loopBox = opaque.Box[runner.Loop]
//
//	type Loop struct{ loopBox }
//
// The two types then have the same layout, so a conversion costs nothing and keeps a pointer's identity, nil included. The
// compiler checks that the public type has a Box of the right type.
package opaque

import "unsafe"

// Box holds the internal value. It has no exported method, so embedding it adds nothing to a public type.
type Box[T any] struct{ value T }

func (b *Box[T]) inside() *T { return &b.value }

// pointer is a pointer to the public type P, which has a Box of T.
type pointer[P, T any] interface {
	*P
	inside() *T
}

// Open returns the internal value of a public one.
func Open[P, T any, PP pointer[P, T]](p PP) *T {
	checkLayout[P, T]()
	return (*T)(unsafe.Pointer(p))
}

// OpenAll is Open for the elements of a slice. The result shares their memory. It leaves checkLayout to the Value that has
// made each element, so that its caller can be inlined.
func OpenAll[P, T any, PP pointer[P, T]](s []P) []T {
	return *(*[]T)(unsafe.Pointer(&s))
}

// Wrap returns an internal value as the public type P.
func Wrap[P, T any, PP pointer[P, T]](v *T) *P {
	checkLayout[P, T]()
	return (*P)(unsafe.Pointer(v))
}

// Value is Wrap for a type that is passed by value.
func Value[P, T any, PP pointer[P, T]](v T) P { return *Wrap[P, T, PP](&v) }

// checkLayout compiles to nothing, since both sizes are known for each instance.
func checkLayout[P, T any]() {
	if unsafe.Sizeof(*(*P)(nil)) != unsafe.Sizeof(*(*T)(nil)) {
		panic("opaque: a public type has a field besides its Box")
	}
}
