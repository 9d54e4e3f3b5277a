package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/crdfile"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// Past these, Go's type checker gives up or takes minutes.
const (
	maxProperties = 2000 // in one object
	maxContainers = 32   // lists and maps directly inside one another
)

// form says what sort of Go type a schema becomes.
type form int

const (
	builtIn form = iota // string, bool and int64
	helper              // JSON, Number and IntOrString, from wire.go
	reused              // a type of Kubernetes
	enum
	object
	list
	dictionary
)

// goType is the Go type of one place in a schema.
type goType struct {
	form     form
	name     string // "" for a list or map that needs none
	from     string // the import path of a reused type
	given    bool   // the user chose its name
	path     string
	depth    int
	doc      string // of an item; a property's description is its field's
	nullable bool
	values   []any    // its enum
	keys     []string // those that identify an item of a list
	fallback string   // its default as JSON, with the defaults below it filled in

	elem     *goType // of a list or map
	fields   []*field
	rest     *goType // the map of an object's unnamed members
	resource bool    // it has object metadata
	kind     *kind   // set on the root

	filled int // the most bytes that defaults add to one object or null here or below
	shape  int // equal for types that can share one declaration
}

// field is one property of an object.
type field struct {
	*goType
	json, name, doc string
	required        bool
}

// kind is one version of one CRD.
type kind struct {
	crd            *crdfile.CRD
	version        string
	schema         *server.Schema
	spelled        *server.Props // as the CRD has it
	deprecation    string
	name, listName string
	root           *goType
}

func (k *kind) listKind() string {
	return cmp.Or(k.crd.Spec.Names.ListKind, k.crd.Spec.Names.Kind+"List")
}

// goPackage is the kinds of one group and version.
type goPackage struct {
	group, version string
	names          Names
	catalog        *catalog          // nil without --reuse
	given          map[string]string // the paths of the names that were used
	kinds          []*kind
	named          []*goType // in the order of the schemas
	helpers        map[string]bool
	shapes         map[string]int
	scope          scope
}

// schemaPath is where a schema stands.
type schemaPath struct {
	*kind
	path     string
	segments []string
	given    string // the name that the user gave to this place or the nearest above
	givenAt  int    // how many segments that name stands for
	depth    int
	named    bool // it is an item of a named list or map
	nested   int  // how many lists and maps it is directly inside
}

func (at schemaPath) errorf(format string, args ...any) error {
	return &crdfile.Error{File: at.crd.File, Line: at.crd.Line, Message: fmt.Sprintf("%s %s: %s: %s",
		at.crd.Spec.Names.Kind, at.version, oneLine(cmp.Or(at.path, "the schema")), fmt.Sprintf(format, args...))}
}

func (at schemaPath) items(named bool) schemaPath {
	at.path, at.depth, at.named, at.nested = at.path+"[*]", at.depth+1, named, at.nested+1
	return at
}

func (at schemaPath) property(json, name string) schemaPath {
	at.path, at.segments = strings.TrimPrefix(at.path+"."+json, "."), append(slices.Clip(at.segments), name)
	at.depth, at.named, at.nested = at.depth+1, false, 0
	return at
}

func (at schemaPath) key() string { return at.crd.Spec.Names.Kind + "." + withoutItems(at.path) }

// isGiven reports whether the user named this very place.
func (at schemaPath) isGiven() bool { return at.given != "" && at.givenAt == len(at.segments) }

// build gives every place in the kinds' schemas its type.
func (p *goPackage) build() error {
	p.helpers, p.shapes, p.scope, p.given = map[string]bool{}, map[string]int{}, packageScope(), map[string]string{}
	slices.SortFunc(p.kinds, func(a, b *kind) int { return cmp.Compare(a.crd.Spec.Names.Kind, b.crd.Spec.Names.Kind) })
	for _, k := range p.kinds {
		k.name = k.crd.Spec.Names.Kind
		if !anyCamel.MatchString(k.name) || lowerCamel.MatchString(k.name) {
			k.name = identifier(k.name)
		}
		k.name = p.scope.claim(k.name)
	}
	for _, k := range p.kinds {
		k.listName = p.scope.claim(k.name + "List")
	}
	for _, k := range p.kinds {
		at := schemaPath{kind: k}
		if k.schema.Type != "object" && k.schema.Type != "" {
			return at.errorf("its type is %q, and a resource is an object", k.schema.Type)
		}
		k.root = &goType{form: object, name: k.name, kind: k, resource: true, doc: k.schema.Description}
		p.named = append(p.named, k.root)
		if err := p.fillObject(k.root, k.schema, at); err != nil {
			return err
		}
		p.intern(k.root)
	}
	return nil
}

var builtIns = map[string]string{"string": "string", "boolean": "bool", "integer": "int64"}

// formOf returns a schema's form and, unless it is declared for its place, the Go type.
func formOf(s *server.Schema, at schemaPath) (form, string, error) {
	structured := len(s.Properties) > 0 || s.Inner() != nil
	switch {
	case s.XIntOrString:
		return helper, "IntOrString", nil
	case s.Type == "number":
		return helper, "Number", nil
	case s.Type == "string" && len(s.Enum) > 0:
		return enum, "", nil
	case builtIns[s.Type] != "":
		return builtIn, builtIns[s.Type], nil
	case s.Type != "" && s.Type != "array" && s.Type != "object":
		return 0, "", at.errorf("%q is no type; there are array, boolean, integer, number, object and string", s.Type)
	case s.Type == "" && (!structured || (s.KeepsUnknown || offersTypes(s)) && !defaultsBelow(s)):
		return helper, "JSON", nil // without a type, properties do not make it an object
	case s.Type == "array", s.Type == "" && s.Items != nil:
		return list, "", nil
	case !structured && s.KeepsUnknown:
		return helper, "JSON", nil
	case len(s.Properties) == 0 && s.AdditionalProperties != nil && s.AdditionalProperties.Allows:
		return dictionary, "", nil
	}
	return object, "", nil
}

// offersTypes reports whether a schema's alternatives have types, as for a string or a list of strings.
func offersTypes(s *server.Schema) bool {
	return slices.ContainsFunc(slices.Concat(s.OneOf, s.AnyOf), func(one server.Props) bool { return one.Type != "" })
}

func defaultsBelow(s *server.Schema) bool {
	has := func(s *server.Schema) bool { return s != nil && (s.Default != nil || defaultsBelow(s)) }
	return has(s.Inner()) || slices.ContainsFunc(s.Names(), func(name string) bool { return has(s.Member(name)) })
}

var anything, anyString = server.Must(&server.Props{}), server.Must(&server.Props{Type: "string"})

// typeOf takes a nil schema for one that allows anything.
func (p *goPackage) typeOf(s *server.Schema, at schemaPath) (t *goType, err error) {
	s = cmp.Or(s, anything)
	t = &goType{path: at.path, depth: at.depth, nullable: s.Nullable}
	if s.XListType != nil && *s.XListType == "map" {
		t.keys = s.XListMapKeys
	}
	if at.nested > 0 {
		t.doc = s.Description
	}
	if t.form, t.name, err = formOf(s, at); err != nil {
		return nil, err
	}
	if t.form == object && p.catalog != nil && !at.isGiven() {
		if d := p.catalog.find(s, at.segments[len(at.segments)-1]); d != nil {
			t.form, t.from, t.name = reused, d.Pkg().Path(), importName(d.Pkg().Path())+"."+d.Name()
		}
	}
	for _, raw := range s.Enum {
		if v, _ := model.DecodeJSON(raw.Raw); v != nil {
			t.values = append(t.values, v)
		}
	}
	switch t.form {
	case helper:
		p.helpers[t.name] = true
	case enum:
		err = p.declare(t, at)
	case object:
		t.resource = s.XEmbeddedResource
		if err = p.declare(t, at); err == nil {
			err = p.fillObject(t, s, at)
		}
	case list, dictionary:
		err = p.fillContainer(t, s.Inner(), at)
	}
	if err == nil && s.Default != nil {
		err = t.setDefault(s, at)
	}
	p.intern(t)
	return t, err
}

func (p *goPackage) declare(t *goType, at schemaPath) error {
	longest := maxName
	if p.catalog != nil {
		longest = maxNameOnReuse
	}
	name := typeName(at, longest)
	if t.given = at.isGiven(); p.scope[name] && (t.given || p.given[name] != "") {
		return at.errorf("the name %s is taken; choose another with --name", name)
	} else if t.given {
		p.given[name] = at.key()
	}
	t.name = p.scope.claim(name)
	p.named = append(p.named, t)
	return nil
}

// fillContainer names a list or map only if it needs a method: the server puts
// the items' default in the place of a null, and no marker says that.
func (p *goPackage) fillContainer(t *goType, inner *server.Schema, at schemaPath) (err error) {
	if at.nested == maxContainers {
		return at.errorf("lists and maps stand directly inside one another deeper than the limit of %d", maxContainers)
	}
	named := at.named || inner != nil && inner.Default != nil && !inner.Nullable
	if named {
		own := at
		own.segments = append(slices.Clip(at.segments), map[form]string{list: "List", dictionary: "Map"}[t.form])
		if err := p.declare(t, own); err != nil {
			return err
		}
	}
	if t.elem, err = p.typeOf(inner, at.items(named)); err == nil {
		t.filled = t.elem.filled
	}
	return err
}

func (p *goPackage) fillObject(t *goType, s *server.Schema, at schemaPath) error {
	if len(s.Properties) > maxProperties {
		return at.errorf("it has more properties than the limit of %d", maxProperties)
	}
	properties := map[string]*server.Schema{}
	if t.resource { // the server keeps these, whatever the schema lists
		properties["apiVersion"], properties["kind"] = anyString, anyString
	}
	for name := range s.Properties {
		properties[name] = s.Member(name)
	}
	if t.resource {
		delete(properties, "metadata")
	}
	if t.kind != nil {
		delete(properties, "apiVersion")
		delete(properties, "kind")
	}
	sorted := slices.Sorted(maps.Keys(properties))
	names, required := identifiers(sorted), newScope(s.Required...)
	for _, json := range sorted {
		property := properties[json]
		below := at.property(json, names[json])
		if name := p.names[below.key()]; name != "" {
			below.given, below.givenAt = name, len(below.segments)
		}
		typ, err := p.typeOf(property, below)
		if err != nil {
			return err
		}
		t.fields = append(t.fields, &field{
			goType: typ, json: json, name: names[json], doc: property.Description, required: required[json],
		})
		t.filled += typ.filled
	}
	if more := s.AdditionalProperties; s.KeepsUnknown || more != nil && more.Allows {
		t.rest = &goType{form: dictionary, path: t.path, depth: t.depth + 1}
		below := at.property("", restField)
		below.path = at.path
		if err := p.fillContainer(t.rest, s.Inner(), below); err != nil {
			return err
		}
		p.intern(t.rest)
		t.filled += t.rest.filled
	}
	nameFields(t)
	return nil
}

// intern numbers a type's shape: all that its declaration holds except names
// and descriptions. Its own default and null belong to its parent's.
func (p *goPackage) intern(t *goType) {
	var key strings.Builder
	use := func(t *goType) {
		if t != nil {
			fmt.Fprintf(&key, "(%d %t %s %s)", t.shape, t.nullable, t.fallback, server.JSON(t.values))
		}
	}
	fmt.Fprint(&key, t.form, t.resource, t.name != "")
	if t.form <= reused || t.kind != nil {
		key.WriteString(t.name)
	} else if t.form == enum {
		key.WriteString(server.JSON(t.values))
	}
	use(t.elem)
	use(t.rest)
	for _, f := range t.fields {
		fmt.Fprintf(&key, "%q%t%q", f.json, f.required, f.keys)
		use(f.goType)
	}
	if p.shapes[key.String()] == 0 {
		p.shapes[key.String()] = len(p.shapes) + 1
	}
	t.shape = p.shapes[key.String()]
}

// ownEncoding reports whether a struct holds more than json tags can say.
func (t *goType) ownEncoding() bool {
	return t.rest != nil || slices.ContainsFunc(t.fields, func(f *field) bool { return f.nullable || !fitsTag(f.json) })
}

func (t *goType) isContainer() bool { return t.form == list || t.form == dictionary }
func (t *goType) isJSON() bool      { return t.form == helper && t.name == "JSON" }

// spell returns the type in Go.
func (t *goType) spell() string {
	if t.name != "" {
		return t.name
	}
	return t.spellContainer()
}

func (t *goType) spellContainer() string {
	elem := t.elem.spell()
	// An item that may be null needs a nil; a JSON has its zero value.
	if (t.elem.nullable || t.elem.fallback != "") && !t.elem.isContainer() && !t.elem.isJSON() {
		elem = "*" + elem
	}
	if t.form == list {
		return "[]" + elem
	}
	return "map[string]" + elem
}
