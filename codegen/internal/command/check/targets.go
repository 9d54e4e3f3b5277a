package check

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/gowriter"
	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// Target is one version of one kind: its Go type and its schema.
type Target struct {
	Kind           *model.Decl
	Group, Version string
	Schema         *server.Schema
}

// Load models local packages and pairs their kinds with schemas. It adds to
// diags what is wrong with them, and which kinds it leaves out.
func Load(opts Options, diags *diag.List) (*model.API, []Target, error) {
	opts.Progress.Stepf("loading %s", strings.Join(opts.Load.Patterns, " "))
	given := len(opts.CRDs) > 0
	api, err := model.Load(opts.Load, model.Options{
		Options: crdgen.Options{AllowFloats: true}, Decodable: opts.Decodable, BoundsIfGenerated: true, AnyKind: true,
		NoSchemas: given,
	})
	if err != nil {
		return nil, nil, err
	}
	for _, d := range api.Diags.Sorted() {
		// Beside a CRD, the markers that would make one do not count.
		if !api.Valid || !given || strings.Contains(d.Message, "+nilsafe") {
			diags.Add(d)
		}
	}
	var targets []Target
	for _, p := range api.Packages {
		if !api.Valid || !p.Asked {
			continue
		}
		group, version := groupVersion(p)
		for _, d := range p.Decls {
			t, kind := Target{Kind: d, Group: group, Version: version}, p.Kind(d.Name())
			switch {
			case given && (kind != nil || model.Embeds(d.Type(), "TypeMeta")):
				if problem := t.match(opts.CRDs); problem != "" && (kind != nil || t.Schema != nil) {
					diags.Add(diag.Diagnostic{
						Pos: api.Fset.Position(d.Pos()), Severity: diag.Warning, Message: problem,
					})
				}
			case kind != nil:
				t.Schema = kind.Schema
			}
			if t.Schema != nil {
				targets = append(targets, t)
			}
		}
	}
	return api, targets, nil
}

// match takes the schema of the target's group, version and kind, and says
// what is amiss, if anything is.
func (t *Target) match(crds []*crdfile.CRD) (problem string) {
	var first *crdfile.CRD
	group, version := t.Group, t.Version
	for _, crd := range crds {
		if crd.Spec.Names.Kind != t.Kind.Name() || group != "" && group != crd.Spec.Group {
			continue
		}
		for _, v := range crd.Spec.Versions {
			// A package whose name is no version stands for the one that is stored.
			if v.Name != version && (gowriter.IsVersion(version) || !v.Storage && len(crd.Spec.Versions) > 1) {
				continue
			}
			if first == nil {
				first, t.Group, t.Version, t.Schema = crd, crd.Spec.Group, v.Name, crd.Schemas[v.Name]
			} else if first != crd && !reflect.DeepEqual(t.Schema.Props, crd.Schemas[v.Name].Props) {
				problem = fmt.Sprintf("%s:%d and %s:%d differ on %s %s; the first is used", first.File, first.Line,
					crd.File, crd.Line, v.Name, t.Kind.Name())
			}
		}
	}
	if first == nil {
		return fmt.Sprintf("%s %s is not checked, since --crd has no schema for it",
			strings.TrimPrefix(group+"/"+version, "/"), t.Kind.Name())
	}
	return problem
}

// groupVersion returns what a package registers its kinds as, if a literal
// GroupVersion says so, or else what its markers and its name say.
func groupVersion(p *model.Package) (group, version string) {
	found := map[string]string{}
	for _, file := range p.Syntax {
		ast.Inspect(file, func(n ast.Node) bool {
			lit, ok := n.(*ast.CompositeLit)
			if !ok {
				_, isFunc := n.(*ast.FuncDecl)
				return !isFunc
			}
			if name, ok := lit.Type.(*ast.SelectorExpr); !ok || name.Sel.Name != "GroupVersion" || len(found) > 0 {
				return true
			}
			for _, elt := range lit.Elts {
				if kv, ok := elt.(*ast.KeyValueExpr); ok {
					found[types.ExprString(kv.Key)] = text(p, kv.Value)
				}
			}
			return false
		})
	}
	// A package may name other people's groups too; its own has its version.
	if gowriter.IsVersion(p.Version) && !slices.Contains([]string{p.Version, ""}, found["Version"]) {
		return p.Group, p.Version
	}
	return cmp.Or(p.Group, found["Group"]), cmp.Or(found["Version"], p.Version)
}

// text returns the value of a string literal or of a constant of the package, or "".
func text(p *model.Package, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		s, _ := strconv.Unquote(e.Value)
		return s
	case *ast.Ident:
		if c, ok := p.Package.Types.Scope().Lookup(e.Name).(*types.Const); ok && c.Val().Kind() == constant.String {
			return constant.StringVal(c.Val())
		}
	}
	return ""
}
