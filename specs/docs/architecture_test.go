package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aio/aio/specs/internal/harness"
)

var (
	codeSpan      = regexp.MustCompile("`([^`]+)`")
	qualifiedName = regexp.MustCompile(`^([a-z]+)\.\w+(\.\w+)?$`)
	sourceFile    = regexp.MustCompile(`^\w+/\w+\.go$`)
)

func architecturePage() string { return pages()[root+"/docs/architecture.md"] }

func codeSpans(text string) (spans []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(text, -1) {
		spans = append(spans, match[1])
	}
	return spans
}

// layers returns the row of each package in the page's first table, from the top.
func layers() map[string]int {
	table, _, _ := strings.Cut(architecturePage(), "\n## ")
	rows := map[string]int{}
	for i, line := range strings.Split(table, "\n") {
		if cells := strings.Split(line, "|"); len(cells) > 1 {
			for _, name := range codeSpans(cells[1]) {
				rows[name] = i
			}
		}
	}
	return rows
}

// tableName returns what that table calls the package with the given import path.
func tableName(importPath string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(importPath, module+"/"), "internal/")
	if strings.HasPrefix(name, "async/") {
		return "async/..."
	}
	return name
}

// libraryImports returns the imports of each package of the library, by its import path.
func libraryImports() map[string][]string {
	imports := map[string][]string{}
	arguments := []string{"list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/..."}
	for line := range strings.Lines(goCommand(append(arguments, publicPackages()...)...)) {
		paths := strings.Fields(line)
		imports[paths[0]] = paths[1:]
	}
	return imports
}

// declarations returns the names that a package declares for any platform, in the forms "pkg.Name" and "pkg.Type.Method".
func declarations(importPath string) (names []string) {
	prefix := path.Base(importPath) + "."
	for _, file := range Must(filepath.Glob(root + strings.TrimPrefix(importPath, module) + "/*.go")) {
		if strings.HasSuffix(file, "_go127.go") { // An older parser refuses its generic methods.
			continue
		}
		ast.Inspect(Must(parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				names = append(names, prefix+receiverPrefix(node)+node.Name.Name)
				return false
			case *ast.TypeSpec:
				names = append(names, prefix+node.Name.Name)
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names = append(names, prefix+name.Name)
				}
			}
			return true
		})
	}
	return names
}

// receiverPrefix returns "Type." for a method, and "" for a function.
func receiverPrefix(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return ""
	}
	for node := range ast.Preorder(fn.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name + "."
		}
	}
	return ""
}

var _ = Describe("The architecture page", func() {
	It("has every package in its table, at or above those that it imports", func() {
		rows, listed := layers(), map[string]bool{}
		for importer, imports := range libraryImports() {
			name := tableName(importer)
			Expect(rows).To(HaveKey(name))
			listed[name] = true
			for _, imported := range imports {
				if strings.HasPrefix(imported, module) {
					Expect(rows[tableName(imported)]).To(BeNumerically(">=", rows[name]), "%s imports %s", importer, imported)
				}
			}
		}
		for name := range rows {
			Expect(listed).To(HaveKey(name), "the table has a package that does not exist")
		}
	})

	It("names only functions, types and files that exist", func() {
		standard := []string{"context", "iter"}
		var declared, checked []string
		for importPath := range libraryImports() {
			declared = append(declared, declarations(importPath)...)
		}
		for _, span := range codeSpans(architecturePage()) {
			if sourceFile.MatchString(span) {
				Expect(root + "/internal/" + span).To(BeAnExistingFile())
			} else if match := qualifiedName.FindStringSubmatch(span); match != nil && !slices.Contains(standard, match[1]) {
				checked = append(checked, span)
			}
		}
		Expect(checked).NotTo(BeEmpty())
		Expect(slices.DeleteFunc(checked, func(name string) bool { return slices.Contains(declared, name) })).To(BeEmpty())
	})
})
