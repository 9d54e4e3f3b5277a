package emit

import (
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/generate/convplan"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

const convertPackage = "github.com/nilsafe/nilsafe/apis/convert"

var sides = [2]convplan.Side{convplan.Spoke, convplan.Hub}

func (g *generator) conversionFile() {
	if g.plan == nil {
		return
	}
	c := &converter{
		generator: g, functions: map[*convplan.Pair][2]string{}, canFail: map[*convplan.Pair]bool{},
		cases:     map[casesKey]string{},
		slabUsers: map[blockKey]bool{}, hasFits: map[blockKey]bool{},
	}
	g.startSlabs("conversionSlabs")
	for _, pair := range g.plan.Pairs {
		base := "convert" + g.title(pair.Types[convplan.Spoke])
		c.functions[pair] = [2]string{g.unique(base + convplan.Spoke.Suffix()), g.unique(base + convplan.Hub.Suffix())}
		c.canFail[pair] = pair.CanFail()
	}
	for _, k := range g.plan.Kinds {
		c.kind(k)
	}
	for _, pair := range g.plan.Pairs {
		for _, c.from = range sides {
			c.pairFunction(pair)
		}
	}
}

// converter prints conversions, from one side at a time.
type converter struct {
	*generator
	from      convplan.Side
	functions map[*convplan.Pair][2]string
	canFail   map[*convplan.Pair]bool
	cases     map[casesKey]string // the functions of Values steps
	slabUsers map[blockKey]bool
	hasFits   map[blockKey]bool
}

// itemsOf returns the type of a list kind's Items, or nil.
func itemsOf(k *model.Kind) types.Type {
	if k.List == nil {
		return nil
	}
	if items, _, _ := types.LookupFieldOrMethod(k.List.Type(), true, nil, "Items"); items != nil &&
		model.IsSlice(items.Type()) {
		return items.Type()
	}
	return nil
}

func hasLists(k convplan.Kind) bool {
	return !slices.ContainsFunc(k.Kinds[:], func(k *model.Kind) bool {
		return itemsOf(k) == nil || !types.Identical(model.Deref(model.Elem(itemsOf(k))), k.Type())
	})
}

// kind prints a kind's exported functions, and what they hand to package convert.
func (c *converter) kind(k convplan.Kind) {
	name, ts := k.Kinds[convplan.Spoke].Name(), k.Pair.Types
	convert, object := c.use(convertPackage), c.unique("conversionOf"+name)
	comments := [2]string{
		"converts in to the hub. What the hub cannot hold goes into out's annotations",
		"converts in from the hub. What this version cannot hold goes into out's annotations",
	}
	for _, from := range sides {
		if function := "Convert" + name + from.Suffix(); c.needsConversion(function, ts[from], ts[from.Other()]) {
			c.p("// %s %s.", function, comments[from])
			c.p("func %s(in *%s, out *%s) error {", function, c.typ(ts[from]), c.typ(ts[from.Other()]))
			c.p("return %s.%s(in, out)\n}\n", object, from.Suffix())
		}
	}
	if hasLists(k) {
		for _, c.from = range sides {
			c.list(k)
		}
	}
	c.p("var %s = %s.Kind[%s, %s]{", object, convert, c.typ(ts[convplan.Spoke]), c.typ(ts[convplan.Hub]))
	for _, c.from = range sides {
		t, other := c.typ(ts[c.from]), c.typ(ts[c.from.Other()])
		c.p("%s: %s.Version[%s, %s]{", [2]string{"Spoke", "Hub"}[c.from], convert, t, other)
		c.p("APIVersion: %q,\nKind: %q,", c.plan.Packages[c.from].APIVersion(), name)
		c.p("Meta: func(x *%s) (*%s.TypeMeta, *%[2]s.ObjectMeta) { return &x.TypeMeta, &x.ObjectMeta },", t,
			c.use(model.MetaV1))
		if !c.handCompared(ts[c.from]) {
			c.p("Equal: %s,", c.equalFunc(ts[c.from]))
		}
		if c.isDirect(k.Pair) {
			c.p("Fits: %s,", c.fits(k.Pair))
		}
		c.hints(k.Hints[c.from])
		c.p("Convert: func(in *%s, out *%s) error {", t, other)
		if call := c.outermostCall(k.Pair, pointee("out"), pointee("in")); c.canFail[k.Pair] {
			c.p("return %s", call)
		} else {
			c.p("%s\nreturn nil", call)
		}
		c.p("},\n},")
	}
	c.p("}\n")
}

// handCompared reports whether comparing a t calls a hand-written DeepEqual,
// which may skip fields and so cannot vouch that nothing was lost.
func (c *converter) handCompared(t types.Type) bool {
	return c.anywhere("handCompared", t, func(t types.Type) bool { return c.hasEqual(t) && !c.ours(t, "DeepEqual") },
		func(t types.Type) []types.Type { return c.parts(t, everyField) })
}

// needsConversion reports whether a conversion function is to be generated. If
// the user wrote it, generated code calls theirs, so its signature is checked.
func (c *converter) needsConversion(function string, in, out types.Type) bool {
	if own := c.pkg.Package.Types.Scope().Lookup(function); own != nil {
		if !model.IsFallible(own, append(pointerTo(in), pointerTo(out)...), nil) {
			c.api.Diags.Errorf(own.Pos(), "generated code calls %s as a func(in *%s, out *%s) error; "+
				"give it that signature, or another name", function, c.typ(in), c.typ(out))
		}
	}
	return c.free(function)
}

func (c *converter) list(k convplan.Kind) {
	in, out := k.Kinds[c.from], k.Kinds[c.from.Other()]
	function := "Convert" + k.Kinds[convplan.Spoke].List.Name() + c.from.Suffix()
	if !c.needsConversion(function, in.List.Type(), out.List.Type()) {
		return
	}
	c.p("// %s converts each item, as Convert%s%s does.", function, in.Name(), c.from.Suffix())
	c.p("func %s(in *%s, out *%s) error {", function, c.typ(in.List.Type()), c.typ(out.List.Type()))
	c.p("*out = %s{TypeMeta: out.TypeMeta, ListMeta: *in.ListMeta.DeepCopy()}", c.typ(out.List.Type()))
	c.p("if in.Kind != \"\" {\nout.APIVersion, out.Kind = %q, %q\n}", c.plan.Packages[c.from.Other()].APIVersion(),
		out.List.Name())
	c.p("if in.Items != nil {\nout.Items = make(%s, len(in.Items))\n}\nfor i := range in.Items {", c.typ(itemsOf(out)))
	src, dst := "&in.Items[i]", "&out.Items[i]"
	if model.IsPointer(model.Elem(itemsOf(in))) {
		src = src[1:]
		c.p("if %s == nil {\ncontinue\n}", src)
	}
	if model.IsPointer(model.Elem(itemsOf(out))) {
		dst = dst[1:]
		c.p("%s = new(%s)", dst, c.typ(out.Type()))
	}
	c.p("if err := Convert%s%s(%s, %s); err != nil {\nreturn err\n}\n}\nreturn nil\n}\n", in.Name(), c.from.Suffix(),
		src, dst)
}

func (c *converter) hints(hints map[string]convplan.Hint) {
	c.p("Paths: %s.NewPaths(map[string]%[1]s.Field{", c.use(convertPackage))
	for _, path := range slices.Sorted(maps.Keys(hints)) {
		var parts []string
		for field, value := range reflect.ValueOf(hints[path]).Fields() {
			if !value.IsZero() {
				parts = append(parts, fmt.Sprintf("%s: %#v", field.Name, value))
			}
		}
		c.p("%q: {%s},", path, strings.Join(parts, ", "))
	}
	c.p("}),")
}
