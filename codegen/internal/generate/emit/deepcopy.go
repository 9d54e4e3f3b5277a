package emit

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

func (g *generator) deepCopyFile() {
	g.startSlabs("copySlabs")
	for _, d := range g.pkg.Types {
		if g.api.Struct(d.Type()) != nil {
			g.structCopy(d)
		} else {
			g.containerCopy(d)
		}
		if slices.Contains(g.pkg.Objects, d) && g.writes(d, "DeepCopyObject") {
			g.p("// DeepCopyObject returns a copy that shares no memory with in.")
			g.p("func (in *%s) DeepCopyObject() %s.Object {", d.Name(), g.use(model.Runtime))
			g.p("if in == nil {\nreturn nil\n}\nreturn in.DeepCopy()\n}\n")
		}
	}
}

const (
	intoComment = "// DeepCopyInto makes out a copy that shares no memory with in."
	copyComment = "// DeepCopy returns a copy that shares no memory with in, or nil if in is nil."
)

func (g *generator) structCopy(d *model.Decl) {
	t, name := d.Type(), d.Name()
	b := g.copyBlock(t).orNil()
	openSlabs := func() {
		if g.copiesToSlabs(t) {
			g.openSlabs("in.deepCopyCount(&s)")
		}
	}
	if g.writes(d, "DeepCopyInto") {
		g.p(intoComment)
		g.p("func (in *%s) DeepCopyInto(out *%[1]s) {", name)
		if g.copiesWithRoom(t) {
			g.p("if in == out {\nreturn\n}\n*out = %s{}", name)
			openSlabs()
			g.copyWithRoom(pointee("out"), pointee("in"), t, "", "&s")
		} else {
			g.copyUnaided(pointee("out"), pointee("in"), t)
		}
		g.p("}\n")
	}
	if g.writes(d, "DeepCopy") {
		g.p(copyComment)
		g.p("func (in *%s) DeepCopy() *%[1]s {\nif in == nil {\nreturn nil\n}", name)
		switch openSlabs(); {
		case b != nil:
			g.allocate(t, b)
			g.copyWithRoom(variable("p.value"), pointee("in"), t, "&p.block", "&s")
			g.p("return &p.value\n}\n")
		case g.copiesWithRoom(t):
			g.p("out := new(%s)", name)
			g.copyWithRoom(pointee("out"), pointee("in"), t, "", "&s")
			g.p("return out\n}\n")
		default:
			g.p("out := new(%s)\nin.DeepCopyInto(out)\nreturn out\n}\n", name)
		}
	}
	if g.copiesWithRoom(t) {
		g.roomFunctions(d)
	}
}

// containerCopy gives a named list or map the methods that controller-gen does.
func (g *generator) containerCopy(d *model.Decl) {
	if g.writes(d, "DeepCopyInto") {
		g.p(intoComment)
		g.p("func (in %s) DeepCopyInto(out *%[1]s) {\n*out = in", d.Name())
		g.checkCopyable(d.Type().Underlying(), d.Pos(), d.Name())
		g.copyUnaided(pointee("out"), variable("in"), d.Type())
		g.p("}\n")
	}
	if g.writes(d, "DeepCopy") {
		g.p(copyComment)
		g.p("func (in %s) DeepCopy() %[1]s {\nvar out %[1]s", d.Name())
		g.copyValue(variable("out"), variable("in"), d.Type(), 0)
		g.p("return out\n}\n")
	}
}

func handCopied(t types.Type) bool {
	return model.OwnMethod(t, "DeepCopyInto") != nil || model.OwnMethod(t, "DeepCopy") != nil
}

func (g *generator) hasInto(t types.Type) bool { return g.has(t, "DeepCopyInto", pointerTo(t), nil) }

// definedFrom returns the type that t takes its fields from, if that is another
// one and can copy itself.
func (g *generator) definedFrom(t types.Type) types.Type {
	if s := g.api.Struct(t); s != nil && s.Decl != nil && !types.Identical(s.Decl.Type(), t) &&
		g.hasInto(s.Decl.Type()) && g.nameable(s.Decl.Type()) {
		return s.Decl.Type()
	}
	return nil
}

// copier returns the method by which an interface copies itself, as
// runtime.Object does by DeepCopyObject, or "".
func copier(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && types.IsInterface(t) {
		for m := range named.Underlying().(*types.Interface).Methods() {
			if m.Name() == "DeepCopy"+named.Obj().Name() {
				return m.Name()
			}
		}
	}
	return ""
}

// copyable reports whether generated code can reach all that a t refers to.
func (g *generator) copyable(t types.Type) bool {
	copiesItself := func(t types.Type) bool {
		return g.flat(t) || g.hasInto(t) || handCopied(t) || g.definedFrom(t) != nil
	}
	return !g.anywhere("uncopyable", t, func(t types.Type) bool {
		if copiesItself(t) {
			return false
		}
		if s := g.api.Struct(t); s != nil {
			return !g.nameable(t) || slices.ContainsFunc(s.Fields, func(f *model.Field) bool {
				return !g.accessible(f) && !g.flat(f.Type())
			})
		}
		return model.Elem(t) == nil && copier(t) == ""
	}, func(t types.Type) []types.Type {
		if copiesItself(t) {
			return nil
		}
		return g.parts(t, func(f *model.Field) bool { return !f.Hidden })
	})
}

func (g *generator) checkCopyable(t types.Type, pos token.Pos, name string) {
	if !g.copyable(t) {
		g.api.Diags.Errorf(pos, "%s cannot be deep-copied, so copies would share it; "+
			"use a type with a DeepCopyInto method, such as apiextensionsv1.JSON for free-form values", name)
	}
}

// copyValue prints what makes dst, which is zero or a shallow copy, a deep copy of src.
func (g *generator) copyValue(dst, src expr, t types.Type, depth int) {
	switch {
	case g.flat(t):
		g.p("%s = %s", dst, src)
	case g.hasInto(t) && model.IsNilable(t): // controller-gen's would turn nil into empty
		g.p("if %s != nil {\n%s.DeepCopyInto(%s)\n}", src, src.text, dst.addr())
	case g.hasInto(t):
		g.p("%s.DeepCopyInto(%s)", src.text, dst.addr())
	case g.api.Decl(t) != nil && !types.IsInterface(t) && g.nameable(t):
		g.p("%s(%s, %s)", g.helper("deepCopy", t, func(name string) {
			g.p("func %s(in, out *%s) {", name, g.typ(t))
			g.copyUnaided(pointee("out"), pointee("in"), t)
			g.p("}\n")
		}), src.addr(), dst.addr())
	default:
		g.copyParts(dst, src, t, depth)
	}
}

// copyUnaided is the body of a function that copies a t, which so cannot call itself.
func (g *generator) copyUnaided(dst, src expr, t types.Type) {
	switch m, from := model.OwnMethod(t, "DeepCopy"), g.definedFrom(t); {
	case m != nil && model.HasSignature(m.Signature(), nil, pointerTo(t)):
		g.p("%s = *%s.DeepCopy()", dst, src.text)
	case m != nil && model.HasSignature(m.Signature(), nil, []types.Type{t}):
		g.p("%s = %s.DeepCopy()", dst, src.text)
	case from != nil:
		g.p("(*%s)(%s).DeepCopyInto((*%[1]s)(%[3]s))", g.typ(from), src.addr(), dst.addr())
	default:
		g.copyParts(dst, src, t, 0)
	}
}

func (g *generator) copyParts(dst, src expr, t types.Type, depth int) {
	elem := model.Elem(t)
	i, key, val, item := level("i", depth), level("key", depth), level("val", depth), level("item", depth)
	switch t.Underlying().(type) {
	case *types.Struct:
		g.p("%s = %s", dst, src)
		for _, f := range g.api.Struct(t).Fields {
			if g.needsDeepCopy(f) {
				g.copyValue(dst.field(f.Name()), src.field(f.Name()), f.Type(), depth)
			}
		}
	case *types.Pointer:
		// Our own DeepCopy takes nil.
		if g.api.Struct(elem) != nil && g.api.Decl(t) == nil && g.ours(elem, "DeepCopy") {
			g.p("%s = %s.DeepCopy()", dst, src.operand())
			return
		}
		g.p("if %s != nil {\n%s = new(%s)", src, dst, g.typ(elem))
		g.copyValue(dst.elem(), src.elem(), elem, depth)
		g.p("}")
	case *types.Slice:
		if g.flat(elem) {
			g.p("%s = %s.Clone(%s)", dst, g.use("slices"), src)
			return
		}
		g.p("if %s != nil {\n%s = make(%s, len(%[1]s))", src, dst, g.typ(t))
		g.p("for %s := range %s {", i, src)
		g.copyValue(dst.index(i), src.index(i), elem, depth+1)
		g.p("}\n}")
	case *types.Array:
		g.p("for %s := range %s {", i, src)
		g.copyValue(dst.index(i), src.index(i), elem, depth+1)
		g.p("}")
	case *types.Map:
		if g.flat(elem) {
			g.p("%s = %s.Clone(%s)", dst, g.use("maps"), src)
			return
		}
		g.p("if %s != nil {\n%s = make(%s, len(%[1]s))", src, dst, g.typ(t))
		g.p("for %s, %s := range %s {\n%s := %[2]s", key, val, src, item)
		g.copyValue(variable(item), variable(val), elem, depth+1)
		g.p("%s = %s\n}\n}", dst.index(key), item)
	case *types.Interface:
		if copier(t) != "" {
			g.p("if %s != nil {\n%s = %s.%s()\n}", src, dst, src.operand(), copier(t))
		}
	}
}

// needsDeepCopy reports whether assigning a field is not enough. It reports one that cannot be copied.
func (g *generator) needsDeepCopy(f *model.Field) bool {
	switch {
	case g.flat(f.Type()), f.Hidden && (!g.accessible(f) || !g.copyable(f.Type())):
		return false // a hidden lock, function or client is not data, and stays shared
	case !g.accessible(f):
		g.api.Diags.Errorf(f.Pos(), "%s is unexported, so package %s cannot deep-copy it; "+
			"give its struct a DeepCopyInto method", f.Name(), g.pkg.Name)
		return false
	}
	g.checkCopyable(f.Type(), f.Pos(), f.Name())
	return true
}
