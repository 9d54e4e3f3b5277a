package roundtrip

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	schema "github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

type form uint8

const (
	leaf form = iota
	object
	list
)

// A node is one path of a kind, as the schema and the Go type see it together.
type node struct {
	parent *node
	path   jsontree.Path // through the first item of each list and map
	form   form

	schema    *schema.Schema // never nil
	described bool           // the schema is a CRD's, not one that allows anything
	typ       reflect.Type   // without pointers; nil where Go says nothing of the path
	field     *jsonfield.Field

	fields  []*node
	members map[string]*node // fields by name
	elem    *node            // the items of a list, or the entries of a map
	keys    []string         // for entries

	plain  []any // different unremarkable values, to build documents from
	values []any // the values to try
	zero   any   // the Go zero value of a type with its own encoding

	required bool
	fixed    bool // apiVersion and kind: always there, never tried
	metadata bool // object metadata, of which the server keeps what it likes
	blank    bool // {} counts as unset
	foreign  bool // declared by a struct from another module
	custom   bool // has its own encoding
	inside   bool // lies within a type that has its own encoding and hides its fields
	freeForm bool
	notInGo  bool
	notInCRD bool
	silent   string // why a Go field of this name is not encoded

	// What the sweep learns.
	needed   bool // something fails without it, so every document has it
	least    any  // the cached result of smallest(0)
	faulty   []any
	failed   map[*stage]bool
	survived map[*stage]bool
	blind    bool // DeepEqual does not look at it
}

var anything = &schema.Schema{}

func (n *node) step() jsontree.Step { return n.path[len(n.path)-1] }

// member returns the node of an object's member, or nil.
func (n *node) member(name string) *node {
	if m, ok := n.members[name]; ok || n.form != object {
		return m
	}
	return n.elem
}

func (n *node) children() []*node {
	if n.elem == nil {
		return n.fields
	}
	return append(slices.Clip(n.fields), n.elem)
}

// isValueStruct reports whether Go has no way to leave the field out.
func (n *node) isValueStruct() bool {
	return n.field != nil && n.form == object && n.field.Type.Kind() == reflect.Struct
}

// goName returns the field's name as Type.Field.
func (n *node) goName() string {
	if n.field == nil {
		return "the value"
	}
	return strings.TrimPrefix(n.field.Owner.Name()+"."+n.field.GoName, ".")
}

// Where no schema ends a type, these do: a type may come again once below
// itself, and is entered only so often in one kind.
const (
	maxVisits          = 512
	maxRecursiveVisits = 16
)

type builder struct {
	*kind
	visits    map[reflect.Type]int
	recursive map[reflect.Type]bool
}

// build makes the kind's nodes, the shallow ones first.
func (k *kind) build() {
	k.root = &node{schema: cmp.Or(k.crd, anything), described: k.crd != nil, typ: k.typ}
	k.nodes = []*node{k.root}
	b := builder{k, map[reflect.Type]int{}, map[reflect.Type]bool{}}
	for i := 0; i < len(k.nodes); i++ {
		b.grow(k.nodes[i])
	}
}

func (b builder) grow(n *node) {
	t, s := n.typ, n.schema
	if t != nil && t.Kind() == reflect.Interface {
		n.typ, t = nil, nil
	}
	shape := ""
	if t != nil {
		n.custom, shape = hasOwnEncoding(t), jsonType(t)
	}
	structured := len(s.Properties) > 0 || s.Values != nil || s.Items != nil
	switch {
	case n == b.root:
		b.growObject(n, t)
	case b.samples[t] != nil || wellKnown[t] != nil:
		b.growLeaf(n)
	case t == nil || n.custom && (!showsFields(t) || s.Type != "" && s.Type != "object"):
		// Inside such a type, only the schema shows that an object has no members.
		empty := n.inside && s.Type == "object" && !s.PreserveUnknown && !n.inOpenList()
		if !structured && !empty {
			b.growLeaf(n)
		} else if s.Items != nil {
			b.growList(n, nil)
		} else {
			b.growObject(n, nil)
		}
	case shape != "object" && shape != "array", s.Type != "" && s.Type != shape, s.IntOrString:
		b.growLeaf(n)
	case !b.mayEnter(n):
		b.skip("what lies below recursive types", n.path)
		n.form = object
		if shape == "array" {
			n.form = list
		}
	case shape == "array":
		b.growList(n, t)
	default:
		b.growObject(n, t)
	}
}

func (b builder) mayEnter(n *node) bool {
	if n.described || n.typ.Name() == "" {
		return true
	}
	above := 0
	for a := n.parent; a != nil; a = a.parent {
		if a.typ == n.typ && !a.described {
			above++
			b.recursive[n.typ] = true
		}
	}
	b.visits[n.typ]++
	return above < 2 && b.visits[n.typ] <= maxVisits && (!b.recursive[n.typ] || b.visits[n.typ] <= maxRecursiveVisits)
}

func (b builder) child(n *node, step jsontree.Step, s *schema.Schema, t reflect.Type) *node {
	c := &node{
		parent: n, path: n.path.With(step), schema: cmp.Or(s, anything), described: s != nil, typ: indirect(t),
		foreign: n.foreign, metadata: n.metadata, inside: n.inside || n.custom && t == nil,
	}
	b.nodes = append(b.nodes, c)
	return c
}

// growList and growObject take nil for t where the Go type does not show its members.
func (b builder) growList(n *node, t reflect.Type) {
	n.form = list
	var elem reflect.Type
	if t != nil {
		elem = t.Elem()
		if t.Kind() == reflect.Array && !n.described {
			n.schema = &schema.Schema{MinItems: ptr.To(int64(t.Len())), MaxItems: ptr.To(int64(t.Len()))}
		}
	}
	n.elem = b.child(n, jsontree.Index(0), n.schema.Items, elem)
}

func (b builder) growObject(n *node, t reflect.Type) {
	n.form, n.members = object, map[string]*node{}
	s := n.schema
	isStruct := t != nil && t.Kind() == reflect.Struct
	closed := n.described && !s.PreserveUnknown && s.Values == nil && !n.inOpenList()
	add := func(name string, t reflect.Type) *node {
		c := b.child(n, jsontree.Field(name), s.Member(name), t)
		c.required = s.Requires(name)
		n.fields, n.members[name] = append(n.fields, c), c
		return c
	}
	if isStruct {
		for _, f := range jsonfield.Of(t) {
			if s.Member(f.Name) == nil && t == objectMeta && !keptInTemplates(n, f.Name) {
				continue
			}
			c := add(f.Name, f.Type)
			c.field, c.foreign = &f, b.isForeign(f.Owner, n.foreign)
			c.notInCRD = closed && !c.described
		}
	}
	var entry reflect.Type
	if t != nil && !isStruct {
		entry = t.Elem()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if n.members[name] == nil {
			c := add(name, entry)
			c.notInGo = isStruct && !n.custom
			if isStruct {
				c.foreign = b.isForeign(t, n.foreign)
			}
		}
	}
	if isStruct && !n.custom && !b.isForeign(t, n.foreign) {
		for _, f := range b.silentFields(t) {
			c := n.members[f.name]
			for _, other := range n.fields {
				if other.notInGo && strings.EqualFold(other.step().Name, f.name) {
					c = other
				}
			}
			if f.optedOut && n.described && (c == nil || !c.notInGo) {
				continue
			}
			if c == nil {
				c = add(f.name, f.typ)
				c.notInGo = true
			}
			c.silent = f.advice
		}
	}
	// A struct under a schema with no properties at all is how recursive types
	// are declared; one with both properties and room for more can meet strangers.
	open := s.PreserveUnknown && (!isStruct || len(s.Properties) > 0 && !b.isForeign(t, n.foreign))
	if entry != nil || s.Values != nil || open {
		n.keys = mapKeys(n, t)
		if len(n.keys) == 0 {
			b.problems = append(b.problems, fmt.Errorf("%s: %s: no key is known to decode; give whole maps with Samples[%s]", label(b.gvk), n.path.Pattern(), t))
			return
		}
		n.elem = b.child(n, jsontree.Key(n.keys[0]), s.Values, entry)
		n.elem.notInGo, n.elem.notInCRD = isStruct && !n.custom, closed
	}
	if n == b.root || s.EmbeddedResource {
		b.makeResource(n, add)
	}
}

// inOpenList reports whether n is an item of a list that keeps unknown fields.
func (n *node) inOpenList() bool {
	return n.parent != nil && n.parent.form == list && n.parent.schema.PreserveUnknown
}

var objectMeta = reflect.TypeFor[metav1.ObjectMeta]()

// keptInTemplates reports whether a field of ObjectMeta that the schema does not
// name is worth trying. In nested metadata nobody means to store a uid.
func keptInTemplates(n *node, name string) bool {
	return !n.metadata && (name == "labels" || name == "annotations" || name == "name" && len(n.schema.Properties) == 0)
}

// makeResource gives an object the members that the server knows by itself.
func (b builder) makeResource(n *node, add func(string, reflect.Type) *node) {
	values := map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}
	if n == b.root {
		values = map[string]any{"apiVersion": b.gvk.GroupVersion().String(), "kind": b.gvk.Kind}
	}
	for _, name := range []string{"apiVersion", "kind"} {
		c := n.members[name]
		if c == nil {
			c = add(name, nil)
		}
		if n == b.root || c.schema.Allows(values[name]) {
			c.schema = &schema.Schema{Type: "string", Enum: []any{values[name]}}
		}
		c.fixed, c.needed, c.notInCRD = true, true, false
	}
	if c := n.members["metadata"]; c != nil {
		c.notInCRD, c.blank = false, true
		if c.typ == objectMeta || c.typ == nil && !c.notInGo {
			c.schema, c.described, c.metadata = metadataSchema, true, true
		} else if len(c.schema.Properties) == 0 {
			c.schema, c.described = anything, false
		}
	}
	if n != b.root {
		return
	}
	if c := n.members["status"]; c != nil {
		c.blank = true
	}
	// Only a schema can tell whether an empty spec is legal.
	if c := n.members["spec"]; c != nil && !n.described && c.field != nil && c.field.Type.Kind() == reflect.Struct {
		c.blank = true
	}
}

// metadataSchema has enough of object metadata to show whether it is carried
// along, without the empty values, which the server drops.
var metadataSchema = func() *schema.Schema {
	one := ptr.To(int64(1))
	word := &schema.Schema{Type: "string", MinLength: one, Pattern: "^[a-z]$"}
	words := &schema.Schema{Type: "object", Values: word, MinProperties: one}
	instant := &schema.Schema{Type: "string", Enum: []any{"2001-02-03T04:05:06Z"}}
	owner := &schema.Schema{Type: "object", Required: []string{"apiVersion", "kind", "name", "uid"},
		Properties: map[string]*schema.Schema{"apiVersion": word, "kind": word, "name": word, "uid": word}}
	return &schema.Schema{Type: "object", Properties: map[string]*schema.Schema{
		"name": word, "namespace": word, "uid": word, "resourceVersion": word, "labels": words, "annotations": words,
		"generation": {Type: "integer", Enum: []any{int64(1)}},
		"finalizers": {Type: "array", Items: word, MinItems: one, ListType: "set"},

		"ownerReferences":   {Type: "array", Items: owner, MinItems: one},
		"deletionTimestamp": instant,
	}}
}()

// mapKeys returns enough keys for the entries of n.
func mapKeys(n *node, t reflect.Type) []string {
	want := max(3, min(ptr.Deref(n.schema.MinProperties, 0), maxCount))
	var keys []string
	for _, format := range []string{"k%s", "%s", "%ss", "192.0.2.%s"} {
		for i := range want {
			key := fmt.Sprintf(format, strconv.FormatInt(i+1, 10))
			if format == "k%s" && i == 1 {
				key = "example.com/k2"
			}
			if t != nil && t.Kind() == reflect.Map && (t.Key().Kind() != reflect.String || hasOwnEncoding(t.Key())) {
				probe := map[string]any{key: true}
				if out, _ := recode(reflect.MapOf(t.Key(), reflect.TypeFor[bool]()), probe); !jsontree.Equal(out, probe) {
					continue
				}
			}
			keys = append(keys, key)
		}
		if len(keys) > 0 {
			return keys
		}
	}
	if wire, err := wireForm(t, 1); err == nil {
		entries, _ := wire.(map[string]any)
		keys = slices.Collect(maps.Keys(entries))
	}
	return keys
}
