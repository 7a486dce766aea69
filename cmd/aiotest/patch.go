package main

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// added holds the files that the patch adds, in a folder for each package. The go command does not build a folder whose
// name starts with an underscore.
//
//go:embed _patch
var added embed.FS

const addedRoot = "_patch"

// addedTo returns the paths, within added, of the files for a package.
func addedTo(pkg string) []string {
	names, _ := fs.Glob(added, path.Join(addedRoot, pkg, "*.go")) // The pattern is well formed.
	return names
}

// hookedFiles returns the files that have hooks, relative to GOROOT/src.
func hookedFiles() (files []string) {
	for _, h := range hooks {
		files = append(files, h.file)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// fingerprint changes whenever the patch does.
func fingerprint() string {
	sum := sha256.New()
	for _, h := range hooks {
		fmt.Fprintf(sum, "%q\n", []string{h.file, h.decl, h.first, h.last, h.old, h.new})
	}
	for _, name := range addedTo("*") {
		text, _ := added.ReadFile(name) // The name comes from added.
		fmt.Fprintf(sum, "%s %q\n", name, text)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

// checkHooks returns an error unless every hook has its place in the toolchain at goroot.
func checkHooks(goroot string) error {
	for _, file := range hookedFiles() {
		if _, err := patched(file, filepath.Join(goroot, "src", file)); err != nil {
			return err
		}
	}
	return nil
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// patched returns the file at source with the hooks for file in it.
func patched(file, source string) ([]byte, error) {
	text, err := os.ReadFile(source)
	if err != nil {
		return nil, err
	}
	syntax, err := parser.ParseFile(token.NewFileSet(), source, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	code, bodies := withoutComments(text, syntax), bodiesOf(syntax)
	var edits []edit
	for _, h := range hooks {
		if h.file != file {
			continue
		}
		some, err := h.place(code, bodies)
		if err != nil {
			return nil, fmt.Errorf("in %s, %s %w, so the patch cannot %s", file, h.decl, err, h.why)
		}
		edits = append(edits, some...)
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return b.start - a.start })
	for _, e := range edits {
		text = slices.Replace(text, e.start, e.end, []byte(e.text)...)
	}
	return text, nil
}

// body is the offsets of what stands between the braces of a declaration.
type body struct{ start, end int }

func (h hook) place(code []byte, bodies map[string]body) (edits []edit, err error) {
	b, found := bodies[h.decl]
	if !found {
		return nil, errors.New("is missing")
	}
	if h.first != "" {
		edits = append(edits, edit{b.start, b.start, " " + h.first + ";"})
	}
	if h.last != "" {
		if !bytes.HasSuffix(bytes.TrimRight(code[b.start:b.end], " \t"), []byte("\n")) {
			return nil, errors.New("does not end on a line of its own")
		}
		edits = append(edits, edit{b.end, b.end, h.last + " "})
	}
	if h.old != "" {
		if n := bytes.Count(code[b.start:b.end], []byte(h.old)); n != 1 {
			return nil, fmt.Errorf("has %q %d times instead of once", h.old, n)
		}
		start := b.start + bytes.Index(code[b.start:], []byte(h.old))
		edits = append(edits, edit{start, start + len(h.old), strings.ReplaceAll(h.new, "$0", h.old)})
	}
	return edits, nil
}

// withoutComments returns text with spaces in place of its comments.
func withoutComments(text []byte, syntax *ast.File) []byte {
	code := bytes.Clone(text)
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			copy(code[comment.Pos()-syntax.FileStart:], strings.Repeat(" ", len(comment.Text)))
		}
	}
	return code
}

// bodiesOf returns the bodies of a file's functions, methods and struct types, by their names as a hook spells them.
func bodiesOf(syntax *ast.File) map[string]body {
	bodies := map[string]body{}
	add := func(name string, opening, closing token.Pos) {
		bodies[name] = body{int(opening-syntax.FileStart) + 1, int(closing - syntax.FileStart)}
	}
	ast.Inspect(syntax, func(node ast.Node) bool {
		switch decl := node.(type) {
		case *ast.TypeSpec:
			if s, ok := decl.Type.(*ast.StructType); ok {
				add(decl.Name.Name, s.Fields.Opening, s.Fields.Closing)
			}
		case *ast.FuncDecl:
			if decl.Body != nil {
				add(receiverOf(decl)+decl.Name.Name, decl.Body.Lbrace, decl.Body.Rbrace)
			}
			return false
		}
		return true
	})
	return bodies
}

// receiverOf returns the name of a method's type and a dot, or nothing for a function.
func receiverOf(decl *ast.FuncDecl) string {
	if decl.Recv != nil {
		for node := range ast.Preorder(decl.Recv.List[0].Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name + "."
			}
		}
	}
	return ""
}
