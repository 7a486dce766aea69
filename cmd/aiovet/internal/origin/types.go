package origin

import (
	"go/ast"
	"go/types"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// carries reports whether a value of type t can be, or can hold, something that does I/O.
func carries(t types.Type) bool {
	if t == nil || effect.IsError(t) || effect.Is(t, "context", "Context") {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return false
	case *types.Struct:
		return t.NumFields() > 0
	case *types.Slice:
		_, isBasic := t.Elem().Underlying().(*types.Basic)
		return !isBasic
	}
	return true
}

func isContainer(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Slice, *types.Array, *types.Map:
		return true
	}
	return false
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

func isHTTP(t types.Type) bool {
	return effect.Is(t, "net/http", "Client") || effect.Is(t, "net/http", "Transport")
}

func isResponseBody(info *types.Info, e *ast.SelectorExpr) bool {
	return e.Sel.Name == "Body" && effect.Is(info.TypeOf(e.X), "net/http", "Response")
}

// isIO reports whether t is a reader, a writer, a listener, or a client or transport for HTTP.
func isIO(t types.Type) bool {
	for _, name := range []string{"Read", "ReadFrom", "Write", "Accept", "RoundTrip"} {
		if method, _, _ := types.LookupFieldOrMethod(t, true, nil, name); method != nil {
			return true
		}
	}
	return isHTTP(t)
}

// isAioIO reports whether t is one of aio's own types for I/O, such as *stream.Conn.
func isAioIO(t types.Type) bool {
	name := effect.TypeName(t)
	return name != nil && name.Pkg() != nil && effect.InAio(name.Pkg().Path()) && isIO(t)
}
