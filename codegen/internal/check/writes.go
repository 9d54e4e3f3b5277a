package check

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/load"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
)

// addWrites finds the writes that end a chain of getters, in the packages asked
// for and their tests. It reports whether those have any getter to call.
func (r *report) addWrites(api *model.API, cfg load.Config) (usesGetters bool, err error) {
	getters := getterNames(api)
	if len(getters) == 0 {
		return false, nil
	}
	// Types cost a second load, so only packages with a likely call get them.
	var dirs []string
	cfg.Patterns = nil
	for _, p := range api.Packages {
		if dir := filepath.Dir(p.GoFiles[0]); p.Asked && mayWrite(p, dir, getters) {
			dirs, cfg.Patterns = append(dirs, dir), append(cfg.Patterns, p.PkgPath)
		}
	}
	if len(dirs) == 0 {
		return true, nil
	}
	typed := load.NewTyped(dirs...)
	pkgs, err := typed.Load(cfg)
	for _, file := range typed.Files(pkgs) {
		if !ast.IsGenerated(file.File) {
			eachWrite(file.File, func(w write) { r.judgeWrite(api, typed.Fset, file, w) })
		}
	}
	return true, err
}

// getterNames returns the getters that may give nil: gen's, wherever they are,
// and the hand-written ones of the API's own types.
func getterNames(api *model.API) map[string]bool {
	names := map[string]bool{}
	for _, pkg := range api.ByPath {
		// Neither the standard library nor Kubernetes has gen's output.
		if pkg.Module != nil && !strings.HasPrefix(pkg.PkgPath, "k8s.io/") {
			for _, file := range pkg.GoFiles {
				addGeneratedGetters(names, file)
			}
		}
	}
	for _, p := range api.Packages {
		for _, d := range p.Types {
			if s := api.Struct(d.Type()); s != nil {
				for _, f := range s.Fields {
					if model.IsNilable(f.Type()) && model.OwnMethod(d.Type(), "Get"+f.Name()) != nil {
						names["Get"+f.Name()] = true
					}
				}
			}
		}
	}
	return names
}

func addGeneratedGetters(names map[string]bool, path string) {
	if load.AuthorAt(path) != load.Gen {
		return
	}
	file, _ := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution) // the go command has just read it
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && strings.HasPrefix(f.Name.Name, "Get") && f.Type.Results.NumFields() == 1 {
			if result, named := f.Type.Results.List[0].Type.(*ast.Ident); !named || types.Universe.Lookup(result.Name) == nil {
				names[f.Name.Name] = true
			}
		}
	}
}

func mayWrite(p *model.Package, dir string, getters map[string]bool) (found bool) {
	files := slices.Clone(p.Syntax)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "_test.go") {
			if file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, parser.SkipObjectResolution); err == nil {
				files = append(files, file)
			}
		}
	}
	for _, file := range files {
		eachWrite(file, func(w write) {
			found = found || slices.ContainsFunc(w.getters, func(g *ast.SelectorExpr) bool { return getters[g.Sel.Name] })
		})
	}
	return found
}

// write is a call of SetF or EnsureF, or an assignment, whose target is reached through getters.
type write struct {
	target  ast.Expr
	method  *ast.SelectorExpr   // nil for an assignment
	getters []*ast.SelectorExpr // the last called first
	root    ast.Expr
}

func eachWrite(file *ast.File, visit func(write)) {
	try := func(target, chain ast.Expr, method *ast.SelectorExpr) {
		w := write{target: target, method: method}
		for w.root == nil {
			switch e := ast.Unparen(chain).(type) {
			case *ast.SelectorExpr:
				chain = e.X
			case *ast.IndexExpr:
				chain = e.X
			case *ast.StarExpr:
				chain = e.X
			case *ast.CallExpr:
				if sel, ok := e.Fun.(*ast.SelectorExpr); ok && len(e.Args) == 0 && strings.HasPrefix(sel.Sel.Name, "Get") {
					w.getters, chain = append(w.getters, sel), sel.X
				} else {
					w.root = e
				}
			default:
				w.root = e
			}
		}
		if len(w.getters) > 0 {
			visit(w)
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			if sel, ok := n.Fun.(*ast.SelectorExpr); ok && (strings.HasPrefix(sel.Sel.Name, "Set") || strings.HasPrefix(sel.Sel.Name, "Ensure")) {
				try(n, sel.X, sel)
			}
		case *ast.AssignStmt:
			for _, lhs := range n.Lhs {
				try(lhs, lhs, nil)
			}
		case *ast.IncDecStmt:
			try(n.X, n.X, nil)
		}
		return true
	})
}

func (r *report) judgeWrite(api *model.API, fset *token.FileSet, file load.File, w write) {
	info := file.Pkg.TypesInfo
	var path []string
	var culprit *types.Var
	var start *types.Named
	allowed := false
	// note adds the field that a selector stands for to the front of the path.
	note := func(sel *ast.SelectorExpr, prefix string) *types.Var {
		holder := info.TypeOf(sel.X)
		field, name := jsonField(holder, strings.TrimPrefix(sel.Sel.Name, prefix))
		if field != nil {
			path = slices.Insert(path, 0, name)
			start, _ = types.Unalias(model.Deref(holder)).(*types.Named)
			allowed = allowed || allows(api, start, field)
		}
		return field
	}
	if w.method != nil {
		if note(w.method, "Set") == nil {
			note(w.method, "Ensure")
		}
	} else if sel, ok := ast.Unparen(w.target).(*ast.SelectorExpr); ok {
		note(sel, "")
	}
	for i, getter := range w.getters {
		field := note(getter, "Get")
		if field == nil || field.Pkg().Path() == model.MetaV1 {
			continue
		}
		// The getter of a plain struct gives its address, and a list has no item to write to unless it is set.
		if model.IsPointer(field.Type()) || i == 0 && w.method == nil && model.IsMap(field.Type()) {
			culprit = field
		}
	}
	if culprit == nil || start == nil {
		return
	}
	pos := fset.Position(w.target.Pos())
	if allowed {
		r.Accepted++
		return
	}
	remedy := "use Ensure" + culprit.Name()
	if model.IsMap(culprit.Type()) {
		remedy = "store a map with Set" + culprit.Name()
	}
	text := types.ExprString(w.target)
	r.Findings = append(r.Findings, finding.Finding{
		Rule: finding.WriteThroughGetter, Kind: start.Obj().Name(), Version: start.Obj().Pkg().Name(), Path: strings.Join(path, "."),
		Pos: pos, Subject: text, InCode: true, Witness: func() string { return text },
		Message: fmt.Sprintf("Get%s gives nil or a copy of the default if the field is unset, so this write panics or is lost; %s", culprit.Name(), remedy),
	})
}

// jsonField returns t's field of that Go name and its JSON name, if it has one.
func jsonField(t types.Type, name string) (*types.Var, string) {
	if t == nil {
		return nil, ""
	}
	sel, ok := types.LookupSelection(t, true, nil, name)
	if !ok || sel.Kind() != types.FieldVal {
		return nil, ""
	}
	var tag string
	for _, i := range sel.Index() {
		s := model.Deref(t).Underlying().(*types.Struct)
		t, tag = s.Field(i).Type(), s.Tag(i)
	}
	jsonName, _, _ := strings.Cut(reflect.StructTag(tag).Get("json"), ",")
	if jsonName == "" || jsonName == "-" || reflect.StructTag(tag).Get("protobuf") != "" && model.HasMethod(sel.Recv(), "ProtoReflect") {
		return nil, ""
	}
	return sel.Obj().(*types.Var), jsonName
}

// allows reports whether a field of holder is marked +nilsafe:allow=write-through-getter.
func allows(api *model.API, holder *types.Named, field *types.Var) bool {
	if holder == nil {
		return false
	}
	t := api.Lookup(holder.Obj().Pkg().Path(), holder.Obj().Name())
	return t != nil && api.Struct(t) != nil && slices.ContainsFunc(api.Promoted(t), func(p model.Path) bool {
		return p.Last().Name() == field.Name() && p.Last().Allows(finding.WriteThroughGetter)
	})
}
