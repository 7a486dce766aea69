// Package source tells whose code a package is. Every package has exactly one kind.
package source

import (
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// A Kind says how the functions of a package are judged.
type Kind uint8

// The kinds of package.
const (
	// User code is judged by every step in its bodies.
	User Kind = iota
	// A Library is judged more leniently: a logger may well use a channel on a path that never waits.
	Library
	// Known code is the standard library and aio, for which package effect answers.
	Known
)

// A UserPackage is the fact that marks a package of kind User for its importers.
type UserPackage struct{}

// AFact lets a UserPackage travel between packages as an analysis fact.
func (*UserPackage) AFact() {}

// Of returns the kind of the package under analysis.
func Of(pass *analysis.Pass) Kind {
	path := pass.Pkg.Path()
	inModule := pass.Module != nil && pass.Module.Path != ""
	switch {
	case effect.InAio(path):
		return Known
	case strings.HasPrefix(path, effect.Module+"/"), strings.HasPrefix(path, "command-line-arguments"):
		return User
	case !inModule && effect.InStd(path):
		return Known
	case (!inModule || pass.Module.Version != "") && isDownloaded(pass):
		return Library
	}
	return User
}

// isDownloaded tells a dependency in the module cache or a vendor directory
// from one that is replaced by a directory of the user's. It goes by the file
// name because go vet does not pass replacements on.
func isDownloaded(pass *analysis.Pass) bool {
	if len(pass.Files) == 0 {
		return true
	}
	for _, file := range pass.Files {
		name := filepath.ToSlash(pass.Fset.Position(file.Package).Filename)
		if strings.Contains(name, "@v") || strings.Contains(name, "/vendor/") {
			return true
		}
	}
	return false
}
