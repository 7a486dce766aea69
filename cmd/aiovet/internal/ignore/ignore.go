// Package ignore reads the comments that silence a line.
package ignore

import (
	"go/ast"
	"go/token"
	"strings"
)

// Directive starts a silencing comment. A reason must follow it.
const Directive = "//aiovet:ignore"

// A Set holds the silenced lines of a package.
type Set struct {
	// Unexplained holds the comments that give no reason, and so silence nothing.
	Unexplained []token.Pos

	fset  *token.FileSet
	lines map[line]bool
}

type line struct {
	file   string
	number int
}

// Read finds the directives in files. One that follows code silences its own
// line, and one that stands alone silences the line below its comment block.
func Read(fset *token.FileSet, files []*ast.File) *Set {
	s := &Set{fset: fset, lines: map[line]bool{}}
	for _, file := range files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				s.add(file, group, comment)
			}
		}
	}
	return s
}

// Has reports whether the line of pos is silenced.
func (s *Set) Has(pos token.Pos) bool { return len(s.lines) > 0 && s.lines[s.lineOf(pos)] }

func (s *Set) add(file *ast.File, group *ast.CommentGroup, comment *ast.Comment) {
	words := strings.Fields(comment.Text)
	switch {
	case words[0] != Directive:
	case len(words) == 1 || words[1] == "//":
		s.Unexplained = append(s.Unexplained, comment.Pos())
	case s.hasCode(file, s.lineOf(comment.Pos())):
		s.lines[s.lineOf(comment.Pos())] = true
	default:
		below := s.lineOf(group.End())
		below.number++
		s.lines[below] = true
	}
}

func (s *Set) hasCode(file *ast.File, l line) bool {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.Comment, *ast.CommentGroup:
		default:
			if s.lineOf(n.Pos()) == l || s.lineOf(n.End()) == l {
				return true
			}
		}
	}
	return false
}

func (s *Set) lineOf(pos token.Pos) line {
	p := s.fset.Position(pos)
	return line{p.Filename, p.Line}
}
