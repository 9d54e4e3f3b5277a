package fix

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
)

// source is a file that is being rewritten.
type source struct {
	load.File
	fset  *token.FileSet
	text  []byte
	edits []edit
	added map[string]string // imports, from path to name
	words map[string]bool   // the names in use, once asked for
}

// edit replaces a node. Its text is made last, so it can quote the edited text of the nodes inside.
type edit struct {
	from, to token.Pos
	text     func() string
}

func (s *source) replace(n ast.Node, text func() string) {
	s.edits = append(s.edits, edit{n.Pos(), n.End(), text})
}

// quote returns the text of a node, with its edits.
func (s *source) quote(n ast.Node) string { return s.between(n.Pos(), n.End()) }

// inside is quote for the edit of that very node.
func (s *source) inside(n ast.Node) string { return s.edited(n.Pos(), n.End(), false) }

func (s *source) between(from, to token.Pos) string { return s.edited(from, to, true) }

// edited applies the edits in a range, and one of the whole range only if whole is true.
func (s *source) edited(from, to token.Pos, whole bool) string {
	start := from
	var out strings.Builder
	for {
		i := sort.Search(len(s.edits), func(i int) bool { return s.edits[i].from >= from })
		for i < len(s.edits) && s.edits[i].from < to &&
			(s.edits[i].to > to || !whole && s.edits[i].from == start && s.edits[i].to == to) {
			i++ // it is the one that asks, or one around that
		}
		if i == len(s.edits) || s.edits[i].from >= to {
			return out.String() + s.original(from, to)
		}
		out.WriteString(s.original(from, s.edits[i].from) + s.edits[i].text())
		from = s.edits[i].to
	}
}

func (s *source) original(from, to token.Pos) string {
	return string(s.text[from-s.FileStart : to-s.FileStart])
}

// render returns the edited file, formatted, with its line endings as they were.
func (s *source) render() (_ []byte, err error) {
	if s.text, err = os.ReadFile(s.Name); err != nil {
		return nil, err
	}
	if len(s.text) != int(s.FileEnd-s.FileStart) {
		return nil, fmt.Errorf("%s changed while it was being read", s.Name)
	}
	slices.SortStableFunc(s.edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to))
	})
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, s.Name, s.between(s.FileStart, s.FileEnd), parser.ParseComments)
	if err != nil {
		return nil, fmt.Errorf("the rewritten file is not Go: %w", err)
	}
	for _, imported := range slices.Sorted(maps.Keys(s.added)) {
		if name := s.added[imported]; name == path.Base(imported) {
			astutil.AddImport(fset, file, imported)
		} else {
			astutil.AddNamedImport(fset, file, name, imported)
		}
	}
	var out bytes.Buffer
	if err := format.Node(&out, fset, file); err != nil {
		return nil, err
	}
	if bytes.Contains(s.text, []byte("\r\n")) {
		return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte("\r\n")), nil
	}
	return out.Bytes(), nil
}

// fresh returns the first of these names, or else the last with a number, that
// means nothing in the file or its package.
func (s *source) fresh(names ...string) string {
	if s.words == nil {
		s.words = map[string]bool{}
		for id, obj := range s.Pkg.TypesInfo.Defs {
			if s.FileStart <= id.Pos() && id.Pos() < s.FileEnd && (obj == nil || obj.Parent() != nil) {
				s.words[id.Name] = true
			}
		}
	}
	for i := 0; ; i++ {
		name := names[min(i, len(names)-1)]
		if i >= len(names) {
			name += strconv.Itoa(i - len(names) + 2)
		}
		_, obj := s.Pkg.TypesInfo.Scopes[s.File.File].LookupParent(name, token.NoPos)
		if obj == nil && !s.words[name] && !slices.Contains(slices.Collect(maps.Values(s.added)), name) {
			return name
		}
	}
}

// qualifier returns the name of a package at a position, importing it if need be.
func (s *source) qualifier(pkgPath, name string, at token.Pos) string {
	if pkgPath == s.Pkg.PkgPath {
		return ""
	}
	for _, spec := range s.Imports {
		imported := s.Pkg.TypesInfo.PkgNameOf(spec)
		if imported == nil || imported.Imported().Path() != pkgPath {
			continue
		}
		if _, seen := s.Pkg.TypesInfo.Scopes[s.File.File].Innermost(at).LookupParent(imported.Name(),
			at); seen == imported {
			return imported.Name()
		}
	}
	if s.added[pkgPath] == "" {
		longer := strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' {
				return r
			}
			return -1
		}, path.Base(path.Dir(pkgPath))) + name
		s.added[pkgPath] = s.fresh(name, longer)
	}
	return s.added[pkgPath]
}

// spell returns a type's name at a position.
func (s *source) spell(t types.Type, at token.Pos) string {
	return types.TypeString(t, func(p *types.Package) string { return s.qualifier(p.Path(), p.Name(), at) })
}

// canSpell reports whether the file's package may name the type.
func (s *source) canSpell(t types.Type) bool {
	named, ok := t.(interface{ Obj() *types.TypeName })
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() == s.Pkg.PkgPath {
		return true
	}
	root, _, internal := strings.Cut(named.Obj().Pkg().Path()+"/", "/internal/")
	return named.Obj().Exported() &&
		(!internal || strings.HasPrefix(strings.TrimSuffix(s.Pkg.PkgPath, "_test")+"/", root+"/"))
}
