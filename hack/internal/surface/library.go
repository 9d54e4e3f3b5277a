package main

import (
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// libraryFacts describes the public packages of the module in dir.
func libraryFacts(dir string) (facts []string, err error) {
	pkgs, err := packages.Load(
		&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule},
		"./...",
	)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(pkgs) > 0 || len(pkgs) == 0 {
		return nil, errors.New("the library does not build")
	}
	for _, pkg := range pkgs {
		if pkg.Name != "main" && !slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal") {
			for _, fact := range packageFacts(pkg.Types) {
				facts = append(facts, strings.TrimPrefix(pkg.PkgPath, pkg.Module.Path+"/")+": "+fact)
			}
		}
	}
	return facts, nil
}

type describer struct {
	pkg   *types.Package
	facts []string
}

func (d *describer) add(format string, args ...any) {
	d.facts = append(d.facts, fmt.Sprintf(format, args...))
}

func packageFacts(pkg *types.Package) []string {
	d := &describer{pkg: pkg}
	d.add("package %s", pkg.Name())
	for _, name := range pkg.Scope().Names() {
		if obj := pkg.Scope().Lookup(name); obj.Exported() {
			d.object(obj)
		}
	}
	return d.facts
}

func (d *describer) object(obj types.Object) {
	switch obj := obj.(type) {
	case *types.Const:
		d.add("const %s %s = %s", obj.Name(), d.spell(obj.Type()), obj.Val().ExactString())
	case *types.Var:
		d.add("var %s %s", obj.Name(), d.spell(obj.Type()))
	case *types.Func:
		d.add("func %s%s", obj.Name(), d.signature(obj))
	case *types.TypeName:
		if obj.IsAlias() {
			d.add("type %s = %s", obj.Name(), d.spell(types.Unalias(obj.Type())))
		} else {
			d.named(obj.Name(), obj.Type().(*types.Named))
		}
	}
}

func (d *describer) named(name string, t *types.Named) {
	head := "type " + name + d.typeParams(t.TypeParams())
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add("%s struct", head)
		if types.Comparable(t) {
			d.add("%s is comparable", head)
		}
		d.fields(name, u)
	case *types.Interface:
		// A new method breaks every implementation, so all stand on one line.
		var methods []string
		for m := range u.Methods() {
			if m.Exported() {
				methods = append(methods, m.Name()+d.signature(m))
			} else if !slices.Contains(methods, "sealed") {
				methods = append(methods, "sealed")
			}
		}
		if !u.IsMethodSet() {
			methods = []string{d.spell(u)}
		}
		d.add("%s interface { %s }", head, strings.Join(methods, "; "))
		return
	default:
		d.add("%s %s", head, d.spell(u))
	}
	onValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		// What another module's embedded type promotes is that module's to keep.
		if m := selection.Obj().(*types.Func); m.Exported() && m.Pkg() == d.pkg {
			receiver := name
			if onValue.Lookup(d.pkg, m.Name()) == nil {
				receiver = "*" + name
			}
			d.add("method (%s) %s%s", receiver, m.Name(), d.signature(m))
		}
	}
}

func (d *describer) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		f := s.Field(i)
		if inner, ok := f.Type().Underlying().(*types.Struct); ok && f.Embedded() && !f.Exported() {
			d.fields(owner, inner)
		} else if f.Exported() {
			fact := fmt.Sprintf("field %s.%s %s", owner, f.Name(), d.spell(f.Type()))
			if f.Embedded() {
				fact += " embedded"
			}
			if tag, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
				fact += fmt.Sprintf(" json:%q", tag)
			}
			d.add("%s", fact)
		}
	}
}

// spell leaves out the names of a function's parameters, which callers cannot use.
func (d *describer) spell(t types.Type) string {
	sig, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, types.RelativeTo(d.pkg))
	}
	list := func(tuple *types.Tuple) (spelled []string) {
		for v := range tuple.Variables() {
			spelled = append(spelled, d.spell(v.Type()))
		}
		return spelled
	}
	params, results := list(sig.Params()), strings.Join(list(sig.Results()), ", ")
	if last := len(params) - 1; sig.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	if sig.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace("func" + d.typeParams(sig.TypeParams()) + "(" + strings.Join(params, ", ") + ") " +
		results)
}

func (d *describer) signature(f *types.Func) string {
	return strings.TrimPrefix(d.spell(f.Type()), "func")
}

func (d *describer) typeParams(list *types.TypeParamList) string {
	var params []string
	for p := range list.TypeParams() {
		params = append(params, p.Obj().Name()+" "+d.spell(p.Constraint()))
	}
	if len(params) == 0 {
		return ""
	}
	return "[" + strings.Join(params, ", ") + "]"
}
