// Package fieldtree describes a kind: each of its paths, with the Go type beside
// the schema. Nothing changes a description once it has been returned.
package fieldtree

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/nilsafe/nilsafe/internal/crd"
	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/roundtrip/internal/gotype"
)

// A Version is one version of a kind, as the scheme and the CRDs have it.
type Version struct {
	GVK        schema.GroupVersionKind
	Type       reflect.Type
	CRD        *crd.Schema // nil without CRDs, and for lists
	Unserved   bool        // the CRD has served: false
	HasWebhook bool        // the CRD names a conversion webhook
}

// New returns an object that has only its apiVersion and kind.
func (v Version) New() runtime.Object {
	object := reflect.New(v.Type).Interface().(runtime.Object)
	object.GetObjectKind().SetGroupVersionKind(v.GVK)
	return object
}

// Decode reads an object as a Kubernetes client does.
func (v Version) Decode(data []byte) (runtime.Object, error) {
	object := reflect.New(v.Type).Interface().(runtime.Object)
	return object, kjson.Unmarshal(data, object)
}

// Header returns a document that has only its apiVersion and kind.
func (v Version) Header() map[string]any {
	return map[string]any{"apiVersion": v.GVK.GroupVersion().String(), "kind": v.GVK.Kind}
}

// Allows reports whether the CRD, if there is one, allows the document.
func (v Version) Allows(doc any) bool { return v.CRD == nil || v.CRD.Allows(doc) }

// IsForeign reports whether t is declared in another module than the kind.
func (v Version) IsForeign(t reflect.Type) bool {
	return t.PkgPath() != "" && gotype.ModuleOf(t.PkgPath()) != gotype.ModuleOf(v.Type.PkgPath())
}

// A Kind is a version with its paths.
type Kind struct {
	Version
	Root  *Node
	Nodes []*Node // the shallow ones first
	Item  *Kind   // for a list, the kind of its items, whose Nodes it shares

	Skipped  []Skip
	Problems []error // types that need samples
}

// A Skip is something that was not tried.
type Skip struct {
	What string
	Path jsontree.Path // nil if it holds for the whole kind
}

// A Form says whether a node has nodes below it.
type Form uint8

// A Leaf is tried as a whole, even if its values are objects.
const (
	Leaf Form = iota
	Object
	List
)

// A Node is one path of a kind.
type Node struct {
	Parent *Node
	Path   jsontree.Path // through the first item of each list and map
	Form   Form
	Fields []*Node
	Elem   *Node    // the items of a list, or the entries of a map
	Keys   []string // for the entries
	byName map[string]*Node

	SchemaSide
	GoSide
	Values
}

// SchemaSide is what the API server knows of a path.
type SchemaSide struct {
	Schema    *crd.Schema // never nil
	Described bool        // the schema is a CRD's, not one that allows anything
	Required  bool
	NotInCRD  bool

	IsTypeMeta   bool // apiVersion and kind: always there, never tried
	InMetadata   bool // object metadata, of which the server keeps what it likes
	EmptyIsUnset bool
}

// GoSide is what the Go type knows of a path.
type GoSide struct {
	Type    reflect.Type // without pointers; nil where Go says nothing of the path
	Field   *jsonfield.Field
	NotInGo bool
	Foreign bool // declared by a struct from another module

	OwnEncoding  bool
	InOpaqueType bool   // within a type that has its own encoding and hides its fields
	FreeForm     bool   // it holds any JSON
	NeverEncoded string // why JSON does not carry the Go field of this name
}

// Values are what a leaf may hold.
type Values struct {
	Trials      []any // the values to try
	Ordinary    []any // different unremarkable ones, to build documents from
	FromSamples bool  // the user gave them
	GoZero      any   // the zero value of a type with its own encoding
}

var (
	anything   = &crd.Schema{}
	objectMeta = reflect.TypeFor[metav1.ObjectMeta]()
)

// Name returns the last step of the path to a member of an object.
func (n *Node) Name() string { return n.Path[len(n.Path)-1].Name }

// Member returns the node of an object's member, or nil.
func (n *Node) Member(name string) *Node {
	if m, ok := n.byName[name]; ok || n.Form != Object {
		return m
	}
	return n.Elem
}

// Unknown returns a node for a member or item of n that the kind does not have.
func (n *Node) Unknown(step jsontree.Step) *Node {
	m := &Node{SchemaSide: SchemaSide{Schema: anything}, GoSide: GoSide{Foreign: n.Foreign}}
	if step.Kind == jsontree.IndexStep && n.Schema.Items != nil {
		m.Schema = n.Schema.Items
	} else if member := n.Schema.Member(step.Name); member != nil {
		m.Schema, m.Required = member, n.Schema.Requires(step.Name)
	}
	return m
}

// Children returns the fields, and then the node of the items or entries.
func (n *Node) Children() []*Node {
	if n.Elem == nil {
		return n.Fields
	}
	return append(slices.Clip(n.Fields), n.Elem)
}

// Within reports whether n or a node above it passes the test.
func (n *Node) Within(test func(*Node) bool) bool {
	return n != nil && (test(n) || n.Parent.Within(test))
}

// InBoth reports whether neither the Go type nor the CRD lacks the path.
func (n *Node) InBoth() bool { return !n.NotInGo && !n.NotInCRD }

// IsValueStruct reports whether Go has no way to leave the field out.
func (n *Node) IsValueStruct() bool {
	return n.Field != nil && n.Form == Object && n.Field.Type.Kind() == reflect.Struct
}

// IsKubernetesField reports whether a struct of k8s.io/api or apimachinery declares
// the field, in a kind from another module.
func (n *Node) IsKubernetesField() bool {
	if n.Field == nil || !n.Foreign {
		return false
	}
	pkg := n.Field.Owner.PkgPath()
	return strings.HasPrefix(pkg, "k8s.io/api/") || strings.HasPrefix(pkg, "k8s.io/apimachinery/")
}

// GoName returns the field's name as Type.Field.
func (n *Node) GoName() string {
	if n.Field == nil {
		return "the value"
	}
	return strings.TrimPrefix(n.Field.Owner.Name()+"."+n.Field.GoName, ".")
}

// TypeName spells a type as the struct that holds n would.
func (n *Node) TypeName(t reflect.Type) string {
	for n.Parent != nil && (n.Field == nil || n.Foreign) {
		n = n.Parent
	}
	if n.Field == nil {
		return gotype.Name(t, "")
	}
	return gotype.Name(t, n.Field.Owner.PkgPath())
}

// IsWellKnown reports whether n has one of the common types that accept few strings.
func (n *Node) IsWellKnown() bool { return wellKnown[n.Type] != nil }

// IsDefault reports whether the server makes the same of v as of no value.
func (n *Node) IsDefault(v any) bool {
	s := n.Schema
	return s.Default != nil && (v == nil && !s.Nullable || jsontree.Equal(s.Defaulted(v), s.Defaulted(s.Default)))
}

// IsZero reports whether v is what Go writes for a zero value at n.
func (n *Node) IsZero(v any) bool {
	if members, ok := v.(map[string]any); ok && !n.FreeForm && n.Elem == nil {
		for name, member := range members {
			if m := n.Member(name); m == nil || !m.IsZero(member) {
				return false
			}
		}
		return true
	}
	return jsontree.IsZero(v) || jsontree.Equal(v, n.GoZero)
}

// ZeroIsUnset reports whether Kubernetes' convention, not the kind's author,
// makes zero and unset one at n. Every template holds its ObjectMeta by value.
func (n *Node) ZeroIsUnset() bool { return n.Foreign || n.Field != nil && n.Field.Type == objectMeta }
