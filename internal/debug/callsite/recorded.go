package callsite

import (
	"path"
	"slices"
	"strings"
)

// Recorded returns the Site of a stack that somebody else has recorded, as runtime.Callers does. It ends at the first zero.
func Recorded(pcs ...uintptr) *Site {
	if end := slices.Index(pcs, 0); end >= 0 {
		pcs = pcs[:end]
	}
	s := new(Site)
	s.n = copy(s.pcs[:], pcs)
	return s
}

// StandardPackage returns the import path of the package that a source file is in, if that is of the standard library.
func StandardPackage(file string) (pkg string, ok bool) {
	if inLibrary(file) || !inStandardLibrary(file) {
		return "", false
	}
	return path.Dir(strings.TrimPrefix(file, standardRoot())), true
}
