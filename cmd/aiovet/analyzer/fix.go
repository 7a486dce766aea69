package analyzer

import (
	"fmt"
	"go/ast"
	"go/printer"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/astutil"

	"github.com/aio/aio/cmd/aiovet/internal/effect"
)

const asyncPath = effect.Module + "/async"

// A site is a statement that a fix rewrites.
type site struct {
	pass *analysis.Pass
	file *ast.File
	fn   *ast.FuncType // of the innermost function
	pos  token.Pos
}

// sleepFix turns a time.Sleep statement into an async.Sleep that returns its
// error. There is no fix unless the function has a context parameter and an
// error result: with the error dropped, a cancelled polling loop would spin.
func sleepFix(pass *analysis.Pass, n ast.Node) []analysis.SuggestedFix {
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return nil
	}
	s, ok := siteOf(pass, call)
	if !ok {
		return nil
	}
	ctx, results := s.context(), s.errorResults()
	async, edits := s.importAsync()
	if ctx == "" || results == "" || async == "" {
		return nil
	}
	indent := strings.Repeat("\t", pass.Fset.Position(call.Pos()).Column-1)
	head := fmt.Sprintf("if err := %s.Sleep(%s, ", async, ctx)
	tail := fmt.Sprintf("); err != nil {\n%s\treturn %s\n%[1]s}", indent, results)
	return []analysis.SuggestedFix{{
		Message: "Replace time.Sleep with async.Sleep",
		TextEdits: append(edits,
			analysis.TextEdit{Pos: call.Pos(), End: call.Lparen + 1, NewText: []byte(head)},
			analysis.TextEdit{Pos: call.Rparen, End: call.End(), NewText: []byte(tail)}),
	}}
}

// siteOf succeeds if call names time.Sleep outright and stands where an if statement may.
func siteOf(pass *analysis.Pass, call *ast.CallExpr) (site, bool) {
	// A variable that holds time.Sleep could be left unused, and may be a test's hook.
	if sel, ok := call.Fun.(*ast.SelectorExpr); !ok || sel.Sel.Name != "Sleep" {
		return site{}, false
	}
	for _, file := range pass.Files {
		if call.Pos() < file.FileStart || file.FileEnd < call.Pos() {
			continue
		}
		path, _ := astutil.PathEnclosingInterval(file, call.Pos(), call.End())
		if _, ok := path[1].(*ast.ExprStmt); !ok {
			break
		}
		switch path[2].(type) {
		case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause:
			return site{pass, file, innermostFunc(path), call.Pos()}, true
		}
	}
	return site{}, false
}

func innermostFunc(path []ast.Node) *ast.FuncType {
	for _, n := range path {
		switch n := n.(type) {
		case *ast.FuncLit:
			return n.Type
		case *ast.FuncDecl:
			return n.Type
		}
	}
	return nil
}

// lookup returns what a name means at the site.
func (s site) lookup(name string) types.Object {
	_, obj := s.pass.TypesInfo.Scopes[s.file].Innermost(s.pos).LookupParent(name, s.pos)
	return obj
}

// context returns the name of the function's context parameter, or "". A
// context of an enclosing function will not do: it may belong to another task.
func (s site) context() string {
	for _, field := range s.fn.Params.List {
		for _, name := range field.Names {
			if v, ok := s.lookup(name.Name).(*types.Var); ok && name.Name != "_" &&
				types.TypeString(types.Unalias(v.Type()), nil) == "context.Context" {
				return name.Name
			}
		}
	}
	return ""
}

// errorResults returns the operands of a return statement that gives err, or "".
func (s site) errorResults() string {
	if s.fn.Results.NumFields() == 0 {
		return ""
	}
	var results []ast.Expr
	for _, field := range s.fn.Results.List {
		for range max(1, len(field.Names)) {
			results = append(results, field.Type)
		}
	}
	last := len(results) - 1
	if !effect.IsError(s.pass.TypesInfo.TypeOf(results[last])) {
		return ""
	}
	var operands []string
	for _, result := range results[:last] {
		zero := s.zero(result)
		if zero == "" {
			return ""
		}
		operands = append(operands, zero)
	}
	return strings.Join(append(operands, "err"), ", ")
}

// zero spells the zero value of a type, or gives "" if the site cannot name the type.
func (s site) zero(typ ast.Expr) string {
	t := s.pass.TypesInfo.TypeOf(typ)
	format := "*new(%s)"
	if _, generic := types.Unalias(t).(*types.TypeParam); !generic {
		switch u := t.Underlying().(type) {
		case *types.Struct, *types.Array:
			format = "%s{}"
		case *types.Basic:
			return basicZero(u)
		default:
			return "nil"
		}
	}
	var spelled strings.Builder
	if !s.canName(typ) || printer.Fprint(&spelled, s.pass.Fset, ast.Unparen(typ)) != nil {
		return ""
	}
	return fmt.Sprintf(format, spelled.String())
}

func basicZero(t *types.Basic) string {
	switch {
	case t.Info()&types.IsBoolean != 0:
		return "false"
	case t.Info()&types.IsString != 0:
		return `""`
	case t.Info()&types.IsNumeric != 0:
		return "0"
	}
	return "nil"
}

// canName reports whether no name in typ is shadowed at the site, or by the new err.
func (s site) canName(typ ast.Expr) bool {
	for n := range ast.Preorder(typ) {
		id, ok := n.(*ast.Ident)
		if !ok {
			continue
		}
		obj := s.pass.TypesInfo.Uses[id]
		if obj == nil || (obj.Pkg() != nil && obj.Pkg() != s.pass.Pkg) {
			continue // a field, or the second half of pkg.Name
		}
		if id.Name == "err" || s.lookup(id.Name) != obj {
			return false
		}
	}
	return true
}

// importAsync returns the name of package async at the site, or "" if that is
// taken, and the edit that imports it. The driver drops imports that fall out of use.
func (s site) importAsync() (string, []analysis.TextEdit) {
	for _, spec := range s.file.Imports {
		name := s.pass.TypesInfo.PkgNameOf(spec)
		if name != nil && name.Imported().Path() == asyncPath && s.lookup(name.Name()) == name {
			return name.Name(), nil
		}
	}
	if s.lookup("async") != nil {
		return "", nil
	}
	imports := s.file.Decls[0].(*ast.GenDecl) // there is at least the import of time
	at, text := imports.Pos(), "import "+strconv.Quote(asyncPath)+"\n"
	if imports.Rparen.IsValid() {
		at, text = imports.Rparen, "\n\t"+strconv.Quote(asyncPath)+"\n"
	} else if imports.Doc != nil {
		at = imports.Doc.Pos() // which may be cgo's preamble
	}
	return "async", []analysis.TextEdit{{Pos: at, End: at, NewText: []byte(text)}}
}
