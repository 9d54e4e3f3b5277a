package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

func (g *generator) accessorsFile() {
	for _, d := range g.pkg.Types {
		g.listMapKeys(d)
		if d.NoAccessors || g.api.Struct(d.Type()) == nil {
			continue
		}
		written := map[string]bool{}
		for _, path := range g.api.Promoted(d.Type()) {
			if g.wantsAccessors(path) {
				a := accessor{
					generator: g, owner: d, path: path, f: path.Last(), value: variable("x").at(path), written: written,
				}
				a.write()
			}
		}
		if !slices.Contains(g.pkg.Objects, d) {
			g.forwardMetadata(d, written)
		}
	}
}

func (g *generator) wantsAccessors(path model.Path) bool {
	return g.nameable(path.Last().Type()) && !slices.ContainsFunc(path, func(f *model.Field) bool {
		return model.NoAccessors(f.Markers) || !g.accessible(f) || len(path) > 1 && f.Owner.Decl != nil &&
			(f.Owner.Decl.NoAccessors || model.NoAccessors(f.Owner.Decl.Markers))
	})
}

// accessor prints the methods of one field. A field of an embedded struct gets
// them again on the outer type, since a promoted method panics on nil.
type accessor struct {
	*generator
	owner   *model.Decl
	path    model.Path
	f       *model.Field
	value   expr
	written map[string]bool
}

func (a *accessor) write() {
	t := a.f.Type()
	switch {
	case !model.IsNilable(t):
		a.getPlain()
		a.orZero()
		return
	case model.IsPointer(t) && a.api.IsObject(model.Elem(t)):
		a.get(t, a.value)
		a.orZero()
		a.has()
		a.ensure()
	case model.IsPointer(t):
		a.get(model.Elem(t), a.value.elem())
		a.has()
		a.set(model.Elem(t), "&v")
	default:
		a.get(t, a.value)
		a.has()
		a.set(t, "v")
	}
	a.append()
	a.clear()
	a.null()
}

// nullFlag returns the bool that records the field's null, if it has one.
func (a *accessor) nullFlag() (expr, bool) {
	if a.f.NullFlag == nil {
		return expr{}, false
	}
	return variable("x").at(a.path[:len(a.path)-1]).field(a.f.NullFlag.Name()), true
}

// dropNull prints what makes the field no longer null.
func (a *accessor) dropNull() {
	if flag, ok := a.nullFlag(); ok {
		a.p("%s = false", flag)
	}
}

// isNull returns the conditions under which the field is null.
func (a *accessor) isNull(flag expr) []string {
	return append(compare(a.holders(), "!="), a.value.String()+" == nil", flag.text)
}

func (a *accessor) null() {
	flag, ok := a.nullFlag()
	if !ok {
		return
	}
	if a.begin("IsNull", "reports whether %s is declared as null", a.returns(types.Typ[types.Bool])) {
		a.only("return %s", strings.Join(a.isNull(flag), " && "))
	}
	if a.begin("Nullify", "declares %s as null, which is not unset and takes no default", noArguments) {
		a.createParents(variable("x"), a.path)
		a.p("%s, %s = nil, true\n}\n", a.value, flag)
	}
}

// begin prints the start of a method, unless its name is taken.
func (a *accessor) begin(verb, comment string, signature func() string) bool {
	return a.beginNamed(verb+a.f.Name(), comment, signature)
}

func (a *accessor) beginNamed(name, comment string, signature func() string) bool {
	obj, index, _ := types.LookupFieldOrMethod(a.owner.Type(), true, a.pkg.Package.Types, name)
	_, isField := obj.(*types.Var)
	switch {
	case obj == nil || a.api.Author(obj) == load.Gen && !isField && len(index) > 1:
	case !isField && len(index) == 1:
		return a.writes(a.owner, name)
	case !isField && len(a.path) > 1:
		return false // the embedded struct's hand-written method wins
	default:
		what := "a promoted method"
		if isField {
			what = "a field"
		}
		a.api.Diags.Notef(a.path[0].Pos(), "the accessor %s.%s is not generated, since %s has that name",
			a.owner.Name(), name, what)
		return false
	}
	a.written[name] = true
	a.p("// %s %s.", name, fmt.Sprintf(comment, commentText(a.f.JSON)))
	a.p("func (x *%s) %s%s {", a.owner.Name(), name, signature())
	return true
}

// commentText keeps a user's text on one line.
func commentText(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return strings.ReplaceAll(strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`), `\\`, `\`)
}

// holders returns the pointers that must be set for the field to be reached.
func (a *accessor) holders() []expr {
	pointers, _ := variable("x").parents(a.path)
	return append([]expr{variable("x")}, pointers...)
}

func (a *accessor) returns(t types.Type) func() string {
	return func() string { return "() " + a.typ(t) }
}

func noArguments() string { return "()" }

// otherwise describes what the unset field reads as, for use in a format.
func (a *accessor) otherwise(t types.Type) string {
	v := a.f.Unset()
	switch {
	case v == nil && (model.IsBasic(t) || model.IsNilable(t)):
		return a.zero(t)
	case v == nil:
		return "the zero value"
	case len(v.String()) > 60 || strings.ContainsAny(v.String()[:1], "[{"):
		return "a fresh copy of its default"
	}
	return strings.ReplaceAll(commentText(v.String()), "%", "%%")
}

func (a *accessor) get(t types.Type, result expr) {
	if a.begin("Get", "returns %s, or "+a.otherwise(t)+" if it is unset or x is nil", a.returns(t)) {
		a.getBody(t, result)
	}
}

// getBody finishes a getter of a pointer, list or map.
func (a *accessor) getBody(t types.Type, result expr) {
	if flag, ok := a.nullFlag(); ok && a.f.Unset() != nil {
		a.when(a.isNull(flag), func() { a.p("return %s", a.zero(t)) })
	}
	absent := a.holders()
	if result != a.value || a.f.Unset() != nil {
		absent = append(absent, a.value)
	}
	a.p("if %s {\nreturn %s\n}\nreturn %s\n}\n", strings.Join(compare(absent, "=="), " || "), a.unset(a.f, t), result)
}

// getPlain is the getter of a field that is no pointer, list or map. Where its
// zero is left out of JSON, zero is all that is known of unset.
func (a *accessor) getPlain() {
	t, result := a.f.Type(), a.value.String()
	comment := "returns %s, or "
	if a.api.IsObject(t) {
		t, result, comment = types.NewPointer(t), a.value.addr(), "returns the address of %s, or "
	}
	comment += a.otherwise(t) + " if "
	if a.zeroIsUnset() {
		comment += "it is zero or "
	}
	if a.begin("Get", comment+"x is nil", a.returns(t)) {
		a.plainBody(t, result)
	}
}

func (a *accessor) zeroIsUnset() bool { return a.f.Unset() != nil && a.f.OmitsZero() }

// plainBody finishes a getter of any other field.
func (a *accessor) plainBody(t types.Type, result string) {
	absent := compare(a.holders(), "==")
	if a.zeroIsUnset() {
		absent = append(absent, a.isZero(a.value, a.f.Type(), true))
	}
	a.p("if %s {\nreturn %s\n}\nreturn %s\n}\n", strings.Join(absent, " || "), a.unset(a.f, t), result)
}

// orZero is the getter that gives a struct of another module by value. Such a
// struct has no getters, so a read through the other getter's nil would panic.
func (a *accessor) orZero() {
	t := model.Deref(a.f.Type())
	d := a.api.Decl(t)
	if d == nil || !a.api.IsObject(t) || d.Source.Module == nil ||
		a.pkg.Module != nil && d.Source.Module.Path == a.pkg.Module.Path {
		return
	}
	if slices.ContainsFunc(a.api.Promoted(a.owner.Type()), func(other model.Path) bool {
		return other.Last().Name() == a.f.Name()+"OrZero"
	}) {
		return // that field's getter has the name
	}
	if !a.beginNamed("Get"+a.f.Name()+"OrZero",
		"returns a shallow copy of %s, or "+a.otherwise(t)+" if it is unset or x is nil", a.returns(t)) {
		return
	}
	if model.IsPointer(a.f.Type()) {
		a.getBody(t, a.value.elem())
	} else {
		a.plainBody(t, a.value.String())
	}
}

func (a *accessor) has() {
	if a.begin("Has", "reports whether %s is set", a.returns(types.Typ[types.Bool])) {
		a.only("return %s", strings.Join(compare(append(a.holders(), a.value), "!="), " && "))
	}
}

func (a *accessor) set(t types.Type, stored string) {
	comment := "sets %s"
	container := model.IsSlice(t) || model.IsMap(t)
	if container {
		comment += ". A nil v is stored as empty"
	}
	if !a.begin("Set", comment, func() string { return "(v " + a.typ(t) + ")" }) {
		return
	}
	if container {
		a.p("if v == nil {\nv = %s{}\n}", a.typ(t))
	}
	a.store(stored)
}

// store finishes a method that gives the field a value.
func (a *accessor) store(value string) {
	a.createParents(variable("x"), a.path)
	a.dropNull()
	a.only("%s = %s", a.value, value)
}

// append makes a new list each time: in the spare room of an old one, which another
// object may hold too, an item could overwrite that object's.
func (a *accessor) append() {
	t := model.Deref(a.f.Type())
	if !model.IsSlice(t) || model.IsBytes(t) || model.Marshals(t) || !a.nameable(model.Elem(t)) {
		return
	}
	comment := "adds to %s"
	if a.f.Unset() != nil {
		comment += ", which starts empty, not from its default, if it is unset"
	}
	if !a.begin("Append", comment, func() string { return "(items ..." + a.typ(model.Elem(t)) + ")" }) {
		return
	}
	if !model.IsPointer(a.f.Type()) {
		a.store(fmt.Sprintf("append(append(%s{}, %s...), items...)", a.typ(t), a.value))
		return
	}
	a.p("v := %s{}", a.typ(t))
	a.when(compare(append(a.holders()[1:], a.value), "!="), func() { a.p("v = append(v, %s...)", a.value.elem()) })
	a.p("v = append(v, items...)")
	a.store("&v")
}

func (a *accessor) ensure() {
	t, start := a.f.Type(), "empty"
	if a.f.Unset() != nil {
		start = "to its default"
	}
	if !a.begin("Ensure", "returns %s, first setting it "+start+" if it is unset", a.returns(t)) {
		return
	}
	if start = "&" + a.zero(model.Elem(t)); a.f.Unset() != nil {
		start = a.unset(a.f, t)
	}
	a.createParents(variable("x"), a.path)
	a.dropNull()
	a.p("if %s == nil {\n%[1]s = %s\n}\nreturn %[1]s\n}\n", a.value, start)
}

func (a *accessor) clear() {
	if a.begin("Clear", "unsets %s", noArguments) {
		a.when(compare(a.holders(), "!="), func() {
			a.p("%s = nil", a.value)
			a.dropNull()
		})
		a.p("}\n")
	}
}

// forwardMetadata makes the getters that a template takes from an embedded
// ObjectMeta safe when the template is unset.
func (g *generator) forwardMetadata(d *model.Decl, written map[string]bool) {
	if !model.Embeds(d.Type(), "ObjectMeta") {
		return
	}
	meta, _, _ := types.LookupFieldOrMethod(d.Type(), true, nil, "ObjectMeta")
	for _, f := range g.api.Struct(meta.Type()).Fields {
		name := "Get" + f.Name()
		obj, _, _ := types.LookupFieldOrMethod(d.Type(), true, nil, name)
		if m, ok := obj.(*types.Func); ok && m.Pkg().Path() == model.MetaV1 && !written[name] {
			result := m.Signature().Results().At(0).Type()
			g.p("// %s returns that part of the metadata, or its zero value if x is nil.", name)
			g.p("func (x *%s) %s() %s {", d.Name(), name, g.typ(result))
			g.p("if x == nil {\nreturn %s\n}\nreturn x.ObjectMeta.%s\n}\n", g.zero(result), f.Name())
		}
	}
}
