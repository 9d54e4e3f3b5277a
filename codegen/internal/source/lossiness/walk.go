package lossiness

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// node is one path of a kind, as the schema and the Go type see it together.
type node struct {
	parent *node
	name   string // of a member; "" for the root and for every item or entry
	each   bool   // it stands for every item of a list or entry of a map
	path   server.Path

	schema    *server.Schema // never nil
	described bool           // the schema is a CRD's, not one that allows anything
	required  bool

	typ   types.Type   // nil where Go has no place for the path
	field *model.Field // nil for the root, items and entries
	// holders are the nearest field in the kind's own module, after the embedded
	// structs that lead to it; owner is the kind, for want of any.
	holders model.Path
	owner   *model.Decl
	foreign bool // declared by a struct from another module
}

// home returns the declaration that a message about n points to.
func (n *node) home() types.Object {
	if len(n.holders) > 0 {
		return n.holders.Last().Var
	}
	return n.owner.TypeName
}

// Where no schema ends a type, these do: a type may come again once below
// itself, and is entered only so often in one kind.
const (
	maxVisits          = 512
	maxRecursiveVisits = 16
)

type walker struct {
	misses map[*server.Rule]int // see missesPerRule
	api    *model.API
	module string
	root   *server.Schema
	maker  *example.Maker
	queue  []*node
	nodes  map[string]*node // by path
	losses []Loss

	visits    map[types.Type]int
	recursive map[types.Type]bool
	structs   map[*model.Struct]*members
	encodings map[types.Type]encoding
}

// members is how a struct makes up a JSON object.
type members struct {
	paths  []model.Path
	byName map[string]model.Path
	silent []silentField
}

func newWalker(api *model.API, kind *model.Decl, apiVersion string, root *server.Schema) *walker {
	w := &walker{
		misses: map[*server.Rule]int{}, api: api, root: root, maker: example.NewMaker(root, apiVersion, kind.Name()),
		nodes:  map[string]*node{},
		visits: map[types.Type]int{}, recursive: map[types.Type]bool{},
		structs: map[*model.Struct]*members{}, encodings: map[types.Type]encoding{},
	}
	w.module = w.moduleOf(kind.Pkg())
	return w
}

func (w *walker) moduleOf(pkg *types.Package) string {
	if loaded := w.api.ByPath[pkg.Path()]; loaded != nil && loaded.Module != nil {
		return loaded.Module.Path
	}
	return ""
}

func (w *walker) isForeign(obj types.Object) bool { return w.moduleOf(obj.Pkg()) != w.module }

func (w *walker) members(t types.Type) *members {
	s := w.api.Struct(t)
	if w.structs[s] == nil {
		m := &members{paths: w.api.Properties(t), byName: map[string]model.Path{}}
		for _, path := range m.paths {
			m.byName[path.Last().JSON] = path
		}
		m.silent = slices.DeleteFunc(silentFields(w.api, t), func(s silentField) bool {
			return w.isForeign(s.field.Var)
		})
		w.structs[s] = m
	}
	return w.structs[s]
}

var anything = server.Must(&server.Props{})

func (n *node) child(step server.Step, s *server.Schema, t types.Type) *node {
	return &node{
		parent: n, path: n.path.With(step), schema: cmp.Or(s, anything), described: s != nil,
		typ: t, holders: n.holders, owner: n.owner, foreign: n.foreign,
	}
}

func (n *node) member(name string, t types.Type) *node {
	c := n.child(server.Step{Name: name}, n.schema.Member(name), t)
	c.name, c.required = name, n.schema.Requires(name)
	return c
}

func (n *node) element(s *server.Schema, t types.Type) *node {
	step := server.Entry
	if m, isMap := value(n.typ).Underlying().(*types.Map); isMap && jsonType(m.Key()) == "integer" {
		step.Name = "1"
	}
	if jsonType(value(n.typ)) == "array" {
		step = server.Item
	}
	c := n.child(step, s, t)
	c.each = true
	return c
}

// closed reports whether the server discards the members that n's schema does not name.
func (n *node) closed() bool {
	return n.described && !n.schema.KeepsUnknown && n.schema.Values() == nil
}

// isStatus reports whether n is the root's status, which counts as unset while it is empty.
func (n *node) isStatus() bool { return len(n.path) == 1 && n.name == "status" }

// later queues a node. Shallow paths go first, so that deep ones do not use up a type's visits.
func (w *walker) later(n *node) { w.queue = append(w.queue, n) }

func (w *walker) visit(n *node) {
	w.nodes[n.path.String()] = n
	if v := w.typical(n); v != nil && n.described {
		w.maker.Preferred[n.schema] = v
	}
	t, s := value(n.typ), n.schema
	shape := jsonType(t)
	if !w.encoding(t).showsParts() || s.XIntOrString || s.Type != "" && s.Type != shape ||
		shape != "object" && shape != "array" || !w.mayEnter(n) {
		return
	}
	switch {
	case shape == "array":
		w.later(n.element(s.Inner(), model.Elem(t)))
	case model.IsMap(t):
		w.visitMap(n, model.Elem(t))
	default:
		w.visitStruct(n, t)
	}
}

func (w *walker) mayEnter(n *node) bool {
	t := value(n.typ)
	if _, named := t.(*types.Named); n.described || !named {
		return true
	}
	above := 0
	for a := n.parent; a != nil; a = a.parent {
		if !a.described && value(a.typ) == t {
			above++
			w.recursive[t] = true
		}
	}
	w.visits[t]++
	return above < 2 && w.visits[t] <= maxVisits && (!w.recursive[t] || w.visits[t] <= maxRecursiveVisits)
}

func (w *walker) visitMap(n *node, elem types.Type) {
	for _, name := range n.schema.Names() {
		w.later(n.member(name, elem))
	}
	if entry := n.element(n.schema.Values(), elem); n.closed() {
		w.notInCRD(entry)
	} else {
		w.later(entry)
	}
}

func (w *walker) visitStruct(n *node, t types.Type) {
	m, plain := w.members(t), w.encoding(t) == standard
	builtIn := func(name string) bool {
		return n.schema.Resource && (name == "apiVersion" || name == "kind" || name == "metadata")
	}
	for _, path := range m.paths {
		f := path.Last()
		c := n.member(f.JSON, f.Type())
		w.place(c, path)
		switch {
		case builtIn(f.JSON):
		case !c.described && model.Is(t, model.MetaV1, "ObjectMeta") && !keptInTemplates(n, f.JSON):
		case c.described || !n.closed():
			w.later(c)
		case c.isStatus() && w.api.IsObject(value(c.typ)) && len(w.members(value(c.typ)).paths) == 0:
		case w.encoding(t) != ownObject:
			w.notInCRD(c)
		}
	}
	if !plain {
		return
	}
	explained := map[string]bool{}
	names := n.schema.Names()
	for _, s := range m.silent {
		name := s.name
		if i := slices.IndexFunc(names, func(other string) bool {
			return m.byName[other] == nil && strings.EqualFold(other, name)
		}); i >= 0 {
			name = names[i]
		} else if s.optedOut() {
			continue
		}
		explained[name] = true
		c := n.member(name, s.field.Type())
		w.place(c, model.Path{s.field})
		w.add(c, finding.NotInGo, anySample{}, s.why)
	}
	for _, name := range names {
		if m.byName[name] == nil && !explained[name] && !builtIn(name) {
			w.notInGo(n.member(name, nil), t)
		}
	}
	// A struct under a schema with no properties at all is how recursive types
	// are declared; one with both properties and room for more can meet strangers.
	decl := w.api.Struct(t).Decl
	ours := decl == nil && !n.foreign || decl != nil && !w.isForeign(decl.TypeName)
	if values := n.schema.Values(); values != nil || n.schema.KeepsUnknown && len(names) > 0 && ours {
		w.notInGo(n.element(values, nil), t)
	}
}

// place ties a node to the field that holds it.
func (w *walker) place(n *node, path model.Path) {
	n.field, n.foreign = path.Last(), w.isForeign(path.Last().Var)
	for i := len(path); i > 0; i-- {
		if !w.isForeign(path[i-1].Var) {
			n.holders = path[:i]
			break
		}
	}
}

// vanishes reports whether Go omits the struct at n, or one around it, once all its fields are zero.
func (w *walker) vanishes(n *node) bool {
	switch {
	case n.field == nil || w.api.Struct(n.typ) == nil:
		return false
	case n.field.OmitZero:
		return !model.HasMethod(n.typ, "IsZero")
	}
	return w.vanishes(n.parent) && !w.needsSiblings(n)
}

// inKubernetes reports whether n is a field of one of Kubernetes' own types, or an item of such a field.
func (n *node) inKubernetes() bool {
	if n.field == nil {
		return n.parent != nil && n.parent.inKubernetes()
	}
	path := n.field.Pkg().Path()
	return n.foreign && (strings.HasPrefix(path, "k8s.io/api/") || strings.HasPrefix(path, "k8s.io/apimachinery/"))
}

// keptInTemplates reports whether a field of ObjectMeta that the schema does not
// name is missed. In nested metadata nobody means to store a uid.
func keptInTemplates(n *node, name string) bool {
	return name == "labels" || name == "annotations" || name == "name" && len(n.schema.Properties) == 0
}
