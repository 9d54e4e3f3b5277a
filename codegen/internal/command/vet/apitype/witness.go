package apitype

import (
	"cmp"
	"encoding/json"
	"go/types"
	"slices"
	"strings"
)

// A Route leads from a kind down to a value. It names fields only: each list and
// map on the way stands for one of its items.
type Route []*Field

// RouteTo returns the shortest way from f.Kind to f.
func RouteTo(f *Field) (route Route) {
	for ; f != nil; f = f.Parent {
		route = append(route, f)
	}
	slices.Reverse(route)
	return route
}

// Last returns the field that the route leads to.
func (r Route) Last() *Field { return r[len(r)-1] }

// Containers returns the lists and maps, outermost first, between the field and the fields below it.
func (f *Field) Containers() (all []types.Type) {
	for t := Deref(f.Type()); t != Inner(t) && len(all) < deepest; t = Deref(elem(t)) {
		all = append(all, t.Underlying())
	}
	return all
}

// String gives the route as spec.pools[*].size.
func (r Route) String() string {
	var names []string
	for i, f := range r {
		name := f.JSON
		if i < len(r)-1 {
			name += strings.Repeat("[*]", len(f.Containers()))
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ".")
}

func elem(t types.Type) types.Type { return t.Underlying().(interface{ Elem() types.Type }).Elem() }

// A Setting is a value that an object must have.
type Setting struct {
	Route Route
	JSON  string // empty for any value
}

// Witness returns the smallest object of the route's kind that has the settings, has
// the parent of the route's last field and all that is required, and lacks that field.
// One that the settings name, it has all the same: a list as short as it may be.
// text, which may be nil, gives a string that meets a pattern or format.
func (a *API) Witness(unset Route, settings []Setting, text func(Bounds) string) string {
	root := &need{}
	for _, s := range settings {
		root.at(s.Route).json = s.JSON
	}
	root.at(unset).unset = !slices.ContainsFunc(settings, func(s Setting) bool { return slices.Equal(s.Route, unset) })
	return witness{a, text}.object(unset[0].Kind, root)
}

// WitnessWith returns the smallest object that has the route's last field.
func (a *API) WitnessWith(route Route, text func(Bounds) string) string {
	root := &need{}
	root.at(route)
	return witness{a, text}.object(route[0].Kind, root)
}

func (w witness) object(kind *Kind, root *need) string {
	head := []string{`"apiVersion":` + quote(kind.APIVersion()), `"kind":` + quote(kind.Name())}
	root.at(Route{w.embedded(kind.Type(), "ObjectMeta")})
	return "{" + strings.Join(append(head, w.members(kind.Type(), root, 0)...), ",") + "}"
}

// A need is what a witness must have at and below one value.
type need struct {
	json  string
	unset bool
	below map[*Field]*need
}

func (n *need) at(route Route) *need {
	for _, f := range route {
		if n.below == nil {
			n.below = map[*Field]*need{}
		}
		if n.below[f] == nil {
			n.below[f] = &need{}
		}
		n = n.below[f]
	}
	return n
}

type witness struct {
	*API
	text func(Bounds) string
}

// deepest ends a type that requires itself.
const deepest = 30

func (w witness) members(t types.Type, n *need, depth int) (members []string) {
	for _, f := range w.Fields(t) {
		below := n.below[f]
		switch {
		case below != nil && below.unset:
			if m := f.Markers(); f.JSON != "" && m.Nullable && (f.Required() || m.Default) {
				members = append(members, quote(f.JSON)+":null")
			}
		case depth > deepest:
		case f.Inline:
			members = append(members, w.members(f.Type(), cmp.Or(below, &need{}), depth+1)...)
		case depth == 0 && f.Name() == "ObjectMeta":
			members = append(members, `"metadata":{"name":"example"}`)
		case f.JSON != "" && below != nil, f.Required() && !f.Markers().Default && (depth > 0 || f.JSON != "status"):
			members = append(members,
				quote(f.JSON)+":"+w.value(f.Type(), f.Markers().Bounds, cmp.Or(below, &need{}), depth+1))
		}
	}
	return members
}

// encodings has an example of each common type that encodes itself.
var encodings = map[string]string{
	"Time": `"2001-02-03T04:05:06Z"`, "MicroTime": `"2001-02-03T04:05:06.000007Z"`, "Duration": `"1s"`,
	"Quantity": `"1"`, "IntOrString": "1",
}

func (w witness) value(t types.Type, b Bounds, n *need, depth int) string {
	t = Deref(t)
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil &&
		IsBuiltIn(named.Obj().Pkg().Path()) && encodings[named.Obj().Name()] != "" {
		return encodings[named.Obj().Name()]
	}
	filled := (b.Items > 0 || n.below != nil) && depth <= deepest
	switch u := t.Underlying().(type) {
	case *types.Struct:
		return "{" + strings.Join(w.members(t, n, depth), ",") + "}"
	case *types.Map:
		if filled {
			return `{"a":` + w.value(u.Elem(), Bounds{}, n, depth+1) + "}"
		}
	case *types.Slice:
		if types.Identical(u.Elem(), types.Typ[types.Byte]) {
			return `"YQ=="`
		} else if !filled {
			return "[]"
		}
		return "[" + strings.Join(
			slices.Repeat([]string{w.value(u.Elem(), Bounds{}, n, depth+1)}, min(max(1, b.Items), 64)), ",") + "]"
	case *types.Basic:
		return cmp.Or(n.json, w.scalar(u, b))
	}
	return "{}"
}

func (w witness) scalar(t *types.Basic, b Bounds) string {
	switch {
	case t.Info()&types.IsBoolean != 0:
		return "true"
	case t.Info()&types.IsString == 0:
		if number := cmp.Or(b.Enum, b.Minimum); json.Valid([]byte(number)) && number != "0" {
			return number
		}
		return "1"
	case b.Enum != "":
		return quote(b.Enum)
	case b.Pattern+b.Format != "" && w.text != nil:
		return quote(w.text(b))
	}
	return quote(strings.Repeat("a", min(max(1, b.MinLength), 1024)))
}

func quote(s string) string {
	text, _ := json.Marshal(s) // a string always encodes
	return string(text)
}
