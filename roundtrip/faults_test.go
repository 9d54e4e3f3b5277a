package roundtrip_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nilsafe/nilsafe/roundtrip"
)

func TestLossyTags(t *testing.T) {
	dropped, added, changed := is("json Dropped $.f"), is("json Added $.f"), is("json Changed $.f")
	plantBoth[omitEmpty[bool]](t, "false", field(boolean), dropped)
	plantBoth[omitEmpty[int32]](t, "0", field(integer), dropped)
	plantBoth[omitEmpty[float64]](t, "0.0", field("{type: number}"), dropped)
	plantBoth[omitZero[string]](t, "empty string", field(text), dropped)
	plantBoth[omitEmpty[[]string]](t, "empty list", field(texts), dropped)
	plantBoth[omitEmpty[map[string]string]](t, "empty map", field(textMap), dropped)
	plantBoth[omitZero[safe[bool]]](t, "empty struct", field(field(boolean)), dropped)
	plantBoth[omitZero[omitEmpty[bool]]](t, "lossy in lossy", field(field(boolean)), is("json Dropped $.f", "json Dropped $.f.f"))
	plantBoth[omitZero[intstr.IntOrString]](t, "int or string", field("{x-kubernetes-int-or-string: true}"), dropped)
	plantBoth[struct {
		F []string `json:"f,omitempty,omitzero"`
	}](t, "both options", field(texts), dropped)
	plantBoth[always[bool]](t, "zero written", field(boolean), added)
	plantBoth[always[*bool]](t, "null written", field(boolean), added)
	plantBoth[always[[]string]](t, "null list written", field(texts), added)
	plantBoth[omitEmpty[safe[bool]]](t, "struct written", field(field(boolean)), added)
	plant[omitEmpty[bool]](t, "default replaces zero", field("{type: boolean, default: true}"), changed)
	plant[omitEmpty[[]string]](t, "default replaces empty list", field("{type: array, items: {type: string}, default: [a]}"), changed)
	plant[always[int32]](t, "zero replaces default", field("{type: integer, default: 5}"), changed)
	plant[omitEmpty[string]](t, "required zero", "{type: object, required: [f], properties: {f: {type: string}}}", dropped)
	plant[omitEmpty[string]](t, "zero in enum", field(`{type: string, enum: [a, ""]}`), dropped)
	plant[omitEmpty[string]](t, "zero in pattern", field(`{type: string, pattern: "^([0-9]+s)?$"}`), dropped)
	plant[safe[string]](t, "null under a default", field("{type: string, nullable: true, default: a}"), changed)
}

type (
	Left struct {
		F *string `json:"f,omitempty"`
	}
	Right struct {
		F *string `json:"f,omitempty"`
	}
	twins struct {
		*Left  `json:",inline"`
		*Right `json:",inline"`
	}
	shadow struct {
		Left `json:",inline"`
		G    *string `json:"f,omitempty"`
	}
)

func TestNames(t *testing.T) {
	dropped := is("json Dropped $.f")
	plantBoth[struct {
		F *string `json:"-"`
	}](t, "hidden", field(text), dropped)
	plantBoth[twins](t, "duplicate", field(text), dropped)
	plantBoth[shadow](t, "shadowed", field(text), dropped)
	plant[struct{ F *string }](t, "no tag", field(text), is("json Dropped $.f", "prune Dropped $.F"))
	plant[struct{ F *string }](t, "no tag without CRD", "", is("json Added $.F"))
	plant[struct {
		MaxAge *int32 `json:"maxage,omitempty"`
	}](t, "wrong case", props("maxAge: "+integer), is("json Dropped $.maxAge", "prune Dropped $.maxage"))
	plantBoth[struct {
		F *int64 `json:"f,omitempty,string"`
	}](t, "string option", field(text), is("unstructured Changed $.f"))
}

type forgetful struct {
	A *string `json:"a,omitempty"`
	B *string `json:"b,omitempty"`
}

func (f forgetful) MarshalJSON() ([]byte, error) {
	type plain forgetful
	return json.Marshal(plain{A: f.A})
}

type eager struct {
	F *int32 `json:"f,omitempty"`
}

func (e *eager) UnmarshalJSON(data []byte) error {
	type plain eager
	e.F = ptr.To[int32](3)
	return json.Unmarshal(data, (*plain)(e))
}

type lower string

func (l lower) MarshalJSON() ([]byte, error) { return json.Marshal(strings.ToLower(string(l))) }

type nullIfFalse bool

func (b nullIfFalse) MarshalJSON() ([]byte, error) {
	return []byte(map[nullIfFalse]string{true: "true", false: "null"}[b]), nil
}

type viaFloat int64

func (v *viaFloat) UnmarshalJSON(data []byte) error {
	var f float64
	err := json.Unmarshal(data, &f)
	*v = viaFloat(f)
	return err
}

type wholeSeconds struct{ d time.Duration }

func (w wholeSeconds) MarshalJSON() ([]byte, error) { return json.Marshal(w.d.String()) }

func (w *wholeSeconds) UnmarshalJSON(data []byte) error {
	d, err := time.ParseDuration(strings.Trim(string(data), `"`))
	w.d = d.Truncate(time.Second)
	return err
}

type touchy string

func (s touchy) MarshalJSON() ([]byte, error) { return json.Marshal(string(s[0]) + string(s[1:])) }

type mute string

func (mute) MarshalCBOR() ([]byte, error) { return []byte{0x60}, nil }

// eitherIn and eitherOut take a or b, and refuse the two together.
type (
	eitherIn  forgetful
	eitherOut forgetful
)

func (e *eitherIn) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*forgetful)(e)); err != nil || e.A == nil || e.B == nil {
		return err
	}
	return errors.New("a and b exclude each other")
}

func (e eitherOut) MarshalJSON() ([]byte, error) {
	if e.A != nil && e.B != nil {
		return nil, errors.New("a and b exclude each other")
	}
	return json.Marshal(eitherIn(e))
}

func TestJSONErrorThatTakesTwoFields(t *testing.T) {
	both := props("a: " + text + ", b: " + text)
	plant[eitherIn](t, "decoding", both, is("json Failed $.b"))
	plant[eitherIn](t, "decoding without CRD", "", nil)
	plant[eitherIn](t, "the schema forbids it", "{maxProperties: 1, "+both[1:], nil)
	plantBoth[eitherOut](t, "encoding", both, is("json Failed $.b"))
}

func TestMarshalers(t *testing.T) {
	plantBoth[forgetful](t, "forgets a field", props("a: "+text+", b: "+text), is("json Dropped $.b"))
	plantBoth[eager](t, "invents a value", field(integer), is("json Added $.f"))
	plantBoth[safe[lower]](t, "changes case", field(text), is("json Changed $.f"))
	plantBoth[safe[nullIfFalse]](t, "writes null", field(boolean), is("json Dropped $.f"))
	plantBoth[safe[viaFloat]](t, "rounds", field(integer), is("json Changed $.f"))
	plantBoth[safe[wholeSeconds]](t, "truncates", field(text), is("json Changed $.f", "json Respelled $.f"),
		roundtrip.Samples[wholeSeconds](`"1s"`, `"90s"`, `"1.5s"`))
	plantBoth[safe[touchy]](t, "panics", field(text), is("json Failed $.f"))
	plantBoth[safe[mute]](t, "CBOR only", field(text), is("cbor Changed $.f"))
}

func TestCRDOutOfStep(t *testing.T) {
	failed := is("json Failed $.f")
	plant[safe[bool]](t, "not in Go", props("f: "+boolean+", g: "+field(text)), is("json Dropped $.g"))
	plant[safe[bool]](t, "not in Go, defaulted", props("f: "+boolean+", g: {type: boolean, default: true}"), is("json Dropped $.g"))
	plant[safe[bool]](t, "not in Go, required", "{type: object, required: [g], properties: {f: {type: boolean}, g: {type: string}}}", is("json Dropped $.g"))
	plant[safe[bool]](t, "not in CRD", "{type: object}", is("prune Dropped $.f"))
	plant[safe[safe[bool]]](t, "struct not in CRD", "{type: object}", is("prune Dropped $.f"))
	plant[omitZero[map[string]string]](t, "map is closed", field("{type: object}"), is("prune Dropped $.f[*]"))
	plant[safe[runtime.RawExtension]](t, "free form is closed", field("{type: object}"), is("prune Dropped $.f"))
	plant[safe[bool]](t, "struct is open", "{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {f: {type: boolean}}}", is("json Dropped $[*]"))
	plant[omitZero[metav1.ObjectMeta]](t, "nested metadata", field("{type: object}"),
		is("json Foreign $.f", "prune Dropped $.f.annotations", "prune Dropped $.f.labels", "prune Dropped $.f.name"))
	plant[safe[int32]](t, "other type", field(text), failed)
	plant[safe[int32]](t, "other type, required", "{type: object, required: [f], properties: {f: {type: string}}}", failed)
	plant[safe[string]](t, "list for string", field(texts), failed)
	plant[safe[int32]](t, "too narrow", field("{type: integer, format: int64}"), failed)
	plant[safe[int32]](t, "fractions", field("{type: number}"), failed)
	plant[safe[string]](t, "no integers", field("{x-kubernetes-int-or-string: true}"), failed)
	plant[safe[float32]](t, "single for double", field("{type: number, format: double}"), is("json Changed $.f"))
}

func TestForeignTypes(t *testing.T) {
	name := field(props("name: " + text))
	plantBoth[safe[corev1.LocalObjectReference]](t, "zero", name, is("json Foreign $.f.name"))
	plant[safe[corev1.LocalObjectReference]](t, "zero under a default", field(props("name: {type: string, default: a}")), is("json Foreign $.f.name"))
	plantBoth[safe[metav1.Duration]](t, "duration", field(text), is("json Respelled $.f"))
	plantBoth[safe[metav1.Time]](t, "time", field("{type: string, format: date-time}"), is("json Respelled $.f"))
	plantBoth[safe[resource.Quantity]](t, "quantity", field("{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}"), is("json Respelled $.f"))
	plant[safe[string]](t, "null", field("{type: string, nullable: true}"), is("json Respelled $.f"))
}

type (
	shallowPointer safe[int32]
	shallowList    omitZero[[]string]
	shallowMap     omitZero[map[string]string]
	shallowItems   omitZero[[]safe[string]]
	shallowRaw     safe[runtime.RawExtension]
	staleCopy      safe[safe[string]]
	appendCopy     omitZero[[]string]
	firstOnlyCopy  omitZero[[]string]
	eagerCopy      omitZero[map[string]string]
	derefCopy      safe[string]
)

func (c *shallowPointer) spoil(o any) { c.F = o.(shallowPointer).F }
func (c *shallowList) spoil(o any)    { c.F = o.(shallowList).F }
func (c *shallowMap) spoil(o any)     { c.F = o.(shallowMap).F }
func (c *shallowItems) spoil(o any)   { copy(c.F, o.(shallowItems).F) }
func (c *staleCopy) spoil(any)        { c.F = nil }
func (c *appendCopy) spoil(any)       { c.F = append([]string(nil), c.F...) }
func (c *firstOnlyCopy) spoil(any)    { c.F = c.F[:min(1, len(c.F))] }
func (c *derefCopy) spoil(any)        { c.F = ptr.To(*c.F) }

func (c *shallowRaw) spoil(o any) {
	if c.F != nil {
		*c.F = *o.(shallowRaw).F
	}
}

func (c *eagerCopy) spoil(any) {
	if c.F == nil {
		c.F = map[string]string{}
	}
}

func TestDeepCopies(t *testing.T) {
	aliased := is("deepcopy Aliased $.f")
	plantBoth[shallowPointer](t, "pointer", field(integer), aliased)
	plantBoth[shallowList](t, "list", field(texts), aliased)
	plantBoth[shallowMap](t, "map", field(textMap), aliased)
	plantBoth[shallowRaw](t, "raw bytes", field("{type: object, x-kubernetes-preserve-unknown-fields: true}"), aliased)
	plantBoth[shallowItems](t, "items", field("{type: array, items: "+field(text)+"}"), is("deepcopy Aliased $.f[*].f"))
	plantBoth[staleCopy](t, "stale", field(field(text)), is("deepcopy Dropped $.f"))
	plantBoth[appendCopy](t, "empty to nil", field(texts), is("deepcopy Dropped $.f"))
	plantBoth[eagerCopy](t, "nil to empty", field(textMap), is("deepcopy Added $.f"))
	plantBoth[firstOnlyCopy](t, "first item only", field(texts), is("deepcopy Dropped $.f[*]"))
	plantBoth[derefCopy](t, "panics", field(text), is("deepcopy Failed $.f"))
}

type (
	fills      safe[int32]
	overwrites safe[int32]
	idles      safe[int32]
	refills    omitZero[[]string]
	shares     omitZero[[]string]
	parents    safe[safe[int32]]
	derefs     safe[safe[int32]]
)

var sharedDefault = []string{"a"}

func (s *fills) setDefaults() { s.F = ptr.To(ptr.Deref(s.F, 3)) }
func (s *idles) setDefaults() {}

func (s *overwrites) setDefaults() {
	if s.F == nil || *s.F == 0 {
		s.F = ptr.To[int32](3)
	}
}

func (s *refills) setDefaults() {
	if len(s.F) == 0 {
		s.F = []string{"a"}
	}
}

func (s *shares) setDefaults() {
	if s.F == nil {
		s.F = sharedDefault
	}
}

func (s *parents) setDefaults() {
	s.F = ptr.To(ptr.Deref(s.F, safe[int32]{}))
	(*fills)(s.F).setDefaults()
}

func (s *derefs) setDefaults() { (*fills)(s.F).setDefaults() }

func TestDefaulters(t *testing.T) {
	three, list := field("{type: integer, default: 3}"), field("{type: array, items: {type: string}, default: [a]}")
	plantBoth[fills](t, "correct", three, nil)
	plantBoth[overwrites](t, "overwrites zero", three, is("defaults Changed $.f"))
	plant[refills](t, "overwrites empty list", list, is("defaults Changed $.f"))
	plant[refills](t, "overwrites empty list without CRD", "", is("defaults Changed $.f"))
	plantBoth[shares](t, "shares its default", list, is("defaults Aliased $.f"))
	plantBoth[derefs](t, "panics", field(three), is("defaults Failed $.f"))
	plant[fills](t, "disagrees", field("{type: integer, default: 4}"), is("defaults Changed $.f"))
	plant[fills](t, "only in Go", field(integer), is("defaults Added $.f"))
	plant[idles](t, "only in the CRD", three, is("defaults Dropped $.f"))
	plant[parents](t, "creates a parent", field(three), is("defaults Added $.f"))
}

type (
	goodAccessors safe[int32]
	nilGetter     safe[int32]
	zeroGetter    safe[int32]
	writingGetter safe[int32]
	zeroSetter    safe[int32]
	wrongDefault  safe[int32]
	helperGetter  safe[int32]
)

func (x *goodAccessors) HasF() bool   { return x != nil && x.F != nil }
func (x *goodAccessors) SetF(v int32) { x.F = &v }
func (x *goodAccessors) GetF() int32 {
	if !x.HasF() {
		return 3
	}
	return *x.F
}

func (x *nilGetter) GetF() int32        { return ptr.Deref(x.F, 3) }
func (x *wrongDefault) GetF() int32     { return ptr.Deref(ptr.Deref(x, wrongDefault{}).F, 4) }
func (x *helperGetter) GetTwice() int32 { return 2 * *x.F }

func (x *zeroGetter) GetF() int32 {
	if x == nil || ptr.Deref(x.F, 0) == 0 {
		return 3
	}
	return *x.F
}

func (x *writingGetter) GetF() int32 {
	if x == nil {
		return 3
	}
	(*fills)(x).setDefaults()
	return *x.F
}

func (x *zeroSetter) SetF(v int32) {
	if v != 0 {
		x.F = &v
	}
}

func TestAccessors(t *testing.T) {
	three := field("{type: integer, default: 3}")
	plantBoth[goodAccessors](t, "correct", three, nil)
	plantBoth[nilGetter](t, "nil receiver", three, is("accessors Failed $.f"))
	plantBoth[zeroGetter](t, "default for zero", three, is("accessors Changed $.f"))
	plantBoth[writingGetter](t, "getter writes", three, is("accessors Added $.f"))
	plantBoth[zeroSetter](t, "setter skips zero", three, is("accessors Dropped $.f"))
	plantBoth[helperGetter](t, "helper panics", three, is("accessors Failed $"))
	plant[wrongDefault](t, "another default", three, is("accessors Changed $.f"))
}

// compared has a DeepEqual that overlooks b, and takes a nil list for an empty one.
type compared struct {
	metav1.TypeMeta `json:",inline"`
	A               *bool       `json:"a,omitempty"`
	B               *safe[bool] `json:"b,omitempty"`
	C               []string    `json:"c,omitzero"`
}

func (c *compared) DeepCopyObject() runtime.Object { return clone(c) }

func (c *compared) DeepEqual(o *compared) bool {
	return ptr.Equal(c.A, o.A) && fmt.Sprintf("%q", c.C) == fmt.Sprintf("%q", o.C)
}

func TestDeepEqual(t *testing.T) {
	s := runtime.NewScheme()
	s.AddKnownTypes(v1, &compared{})
	expect(t, s, "spec", is("deepequal Dropped b", "deepequal Dropped c"))

	s = runtime.NewScheme()
	s.AddKnownTypes(v1, &firstCompared{})
	expect(t, s, "spec", is("deepequal Dropped c"))
}

type firstCompared struct {
	metav1.TypeMeta `json:",inline"`
	C               []string `json:"c,omitzero"`
}

func (c *firstCompared) DeepCopyObject() runtime.Object { return clone(c) }

func (c *firstCompared) DeepEqual(o *firstCompared) bool {
	return (c.C == nil) == (o.C == nil) && len(c.C) == len(o.C) && (len(c.C) == 0 || c.C[0] == o.C[0])
}

type ThingList[S any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Thing[S] `json:"items"`
}

func (l *ThingList[S]) DeepCopyObject() runtime.Object { return clone(l) }

type shallowThingList ThingList[safe[bool]]

func (l *shallowThingList) DeepCopyObject() runtime.Object {
	out := clone(l)
	out.Items = l.Items
	return out
}

func TestLists(t *testing.T) {
	s := schemeOf[safe[bool]](nil)
	s.AddKnownTypeWithName(v1.WithKind("ThingList"), &shallowThingList{})
	expect(t, s, "spec", is("deepcopy Aliased items"), crd(field(boolean)))

	s = schemeOf[shallowPointer](nil)
	s.AddKnownTypeWithName(v1.WithKind("ThingList"), &ThingList[shallowPointer]{})
	expect(t, s, "spec", is("deepcopy Aliased $.f")) // once, not again for the list
}

// checksum accepts nothing that could be guessed.
type checksum struct{ hex string }

func (c checksum) MarshalJSON() ([]byte, error) { return json.Marshal(c.hex) }

func (c *checksum) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &c.hex); err != nil || !strings.HasPrefix(c.hex, "crc:") {
		return errors.New("not a checksum")
	}
	return nil
}
