package effect

import "go/types"

// TypeName returns the declaration of t, or of what t points to. It gives nil for a type without a name.
func TypeName(t types.Type) *types.TypeName {
	t = types.Unalias(t)
	if pointer, ok := t.(*types.Pointer); ok {
		t = types.Unalias(pointer.Elem())
	}
	if named, ok := t.(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

// Is reports whether t is the named type, or a pointer to it.
func Is(t types.Type, path, name string) bool {
	obj := TypeName(t)
	return obj != nil && obj.Name() == name && obj.Pkg() != nil && obj.Pkg().Path() == path
}

// IsError reports whether t is the type error.
func IsError(t types.Type) bool {
	return t != nil && types.Identical(t, types.Universe.Lookup("error").Type())
}

// IsCase reports whether t is async.Case. That may be an alias, of a type whose own name is not public.
func IsCase(t types.Type) bool {
	alias, ok := t.(*types.Alias)
	if !ok {
		return Is(t, Module+"/async", "Case")
	}
	name := alias.Obj()
	return (name.Name() == "Case" && name.Pkg() != nil && name.Pkg().Path() == Module+"/async") || IsCase(alias.Rhs())
}

// IsStream reports whether t has the form of a flow.Stream: a function from a context to an iterator.
func IsStream(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.Params().Len() == 1 && TakesContext(sig) && isIterator(lastResult(sig))
}

// TakesContext reports whether a function has a parameter of type context.Context.
func TakesContext(sig *types.Signature) bool {
	for param := range sig.Params().Variables() {
		if Is(param.Type(), "context", "Context") {
			return true
		}
	}
	return false
}

// EmbeddedPath returns the embedded fields through which a method of t is reached, outermost first.
// The index is that of a types.Selection.
func EmbeddedPath(t types.Type, index []int) (fields []*types.Var) {
	for _, i := range index[:len(index)-1] {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		outer, ok := t.Underlying().(*types.Struct)
		if !ok {
			break
		}
		fields = append(fields, outer.Field(i))
		t = outer.Field(i).Type()
	}
	return fields
}

func isIterator(t types.Type) bool { return Is(t, "iter", "Seq") || Is(t, "iter", "Seq2") }

// lastResult returns the type of a function's last result, or the invalid type if it has none.
func lastResult(sig *types.Signature) types.Type {
	if sig.Results().Len() == 0 {
		return types.Typ[types.Invalid]
	}
	return sig.Results().At(sig.Results().Len() - 1).Type()
}
