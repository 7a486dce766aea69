package flow

import (
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

// isUserCode reports whether a package is judged by its bodies. Libraries are
// not: a logger or a test framework may well use a channel on a path that never waits.
func isUserCode(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	if rest, ok := strings.CutPrefix(path, effect.Module+"/"); ok {
		top, _, _ := strings.Cut(strings.TrimSuffix(rest, "_test"), "/")
		return top == "examples" || top == "specs" || top == "cmd"
	}
	if pass.Module == nil || pass.Module.Path == "" {
		// The standard library has no module, and no dot in the first part of its paths.
		top, _, _ := strings.Cut(path, "/")
		return strings.Contains(top, ".") || strings.HasPrefix(top, "command-line-arguments")
	}
	return pass.Module.Version == "" || !isDownloaded(pass)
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
