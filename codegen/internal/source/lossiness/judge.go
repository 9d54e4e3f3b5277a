package lossiness

import (
	"cmp"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/report/diag"
	"github.com/nilsafe/nilsafe/codegen/internal/report/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/load"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// add records a loss at n. A document with the value there shows it.
func (w *walker) add(n *node, rule *finding.Rule, value server.Value, message string) *Loss {
	l := Loss{
		Rule: rule, Path: n.path.String(), Message: message, Pos: n.home().Pos(), Subject: n.owner.Name(),
		Required: n.required, walker: w, home: n.home(), witness: shown{n, value},
	}
	if len(n.holders) > 0 {
		l.Subject = goName(n.holders.Last())
	}
	l.Accepted = len(n.holders) == 0 && n.owner.Allows(rule) ||
		slices.ContainsFunc(n.holders, func(f *model.Field) bool { return f.Allows(rule) })
	if !n.foreign {
		l.Field = n.field
	}
	w.losses = append(w.losses, l)
	return &w.losses[len(w.losses)-1]
}

// lose records a loss that another shape of the field would prevent: Go writes got in the place of declared.
func (w *walker) lose(n *node, rule *finding.Rule, declared, got server.Value, what, consequence string) {
	remedy, advice := w.remedy(n, declared)
	// A default makes any zero matter, except where that is Kubernetes' own behaviour.
	hasDefault := rule == finding.DefaultReplacesZero || rule == finding.ZeroReplacesDefault
	isMetadata := n.field != nil && model.Is(n.typ, model.MetaV1, "ObjectMeta")
	if n.inKubernetes() || !hasDefault && (n.foreign || isMetadata) {
		rule = finding.Foreign
	}
	switch {
	case n.foreign && n.field != nil:
		advice = fmt.Sprintf("%s.%s is another module's, so use a type of your own if that matters",
			typeName(w.ownerType(n), nil), n.field.Name())
	case n.foreign || rule == finding.Foreign:
		advice = "that is Kubernetes' convention"
	}
	l := w.add(n, rule, declared, what+", "+consequence+"; "+advice)
	l.Remedy, l.written = remedy, got
	if missed := got == server.Absent && n.required; rule.Severity != diag.Error && got != hiddenValue && !missed {
		w.judgeRefusal(n, declared, got, what, advice)
	}
}

// hiddenValue stands for what a type's own encoding writes.
var hiddenValue server.Value = new(struct{ _ int })

func (w *walker) ownerType(n *node) types.Type {
	if d := n.field.Owner.Decl; d != nil {
		return d.Type()
	}
	return value(n.parent.typ)
}

// remedy returns the shape that keeps a value at n.
func (w *walker) remedy(n *node, lost server.Value) (Remedy, string) {
	f, t := n.field, n.typ
	name := typeName(t, n.home().Pkg())
	switch {
	case f == nil:
		return ByHand, "use *" + name + " for the items, or drop nullable"
	case lost == nil && omitsZero(f):
		return ByHand, "drop nullable, or use a type that keeps null"
	case !model.IsPointer(t) && model.IsNilable(t) && model.HasMethod(t, "IsZero"):
		return ByHand, "use omitzero alone, and have its IsZero accept only nil"
	case model.IsPointer(t) && f.OmitZero:
		return OmitEmpty, "use omitempty alone"
	case model.IsPointer(t) || types.IsInterface(t):
		return OmitEmpty, "add omitempty"
	case model.IsNilable(t):
		return OmitZero, "use omitzero alone"
	}
	advice := "use *" + name + " with omitempty"
	if f.OmitEmpty && !f.OmitZero {
		advice = "use *" + name
	}
	switch {
	case !w.api.IsObject(t):
		return Pointer, advice
	case !f.OmitZero && w.forbidsZero(n):
		return OmitZero, "use omitzero alone"
	}
	return StructPointer, advice
}

// forbidsZero reports whether the schema refuses the objects that decode to a
// zero struct, so that omitting that struct loses nothing.
func (w *walker) forbidsZero(n *node) bool {
	v, _ := w.written(n.typ, n.field)
	object, visible := v.(map[string]any)
	if !visible || n.schema.Allows(map[string]any{}) {
		return false
	}
	required := map[string]any{}
	for _, path := range w.members(n.typ).paths {
		if f := path.Last(); n.schema.Requires(f.JSON) && !model.IsNilable(f.Type()) {
			if required[f.JSON] = object[f.JSON]; object[f.JSON] == nil {
				required[f.JSON], _ = empty(f.Type(), f)
			}
		}
	}
	return !n.schema.Allows(object) && !n.schema.Allows(required)
}

// judge tries a path unset, zero, null and in another spelling.
func (w *walker) judge(n *node) {
	// A struct's own marshaler decides what becomes of its fields.
	if n.parent != nil && !n.isStatus() && w.encoding(value(n.parent.typ)) != ownObject {
		w.judgeUnset(n)
		w.judgeZero(n)
		w.judgeNull(n)
	}
	if n.isStatus() {
		w.judgeStatus(n)
	}
	w.judgeSpelling(n)
	w.judgeConstants(n)
	if n.parent == nil || w.encoding(value(n.parent.typ)) == standard {
		w.judgeDecoding(n)
		w.judgeRewriting(n)
	}
	w.judgeRules(n)
}

func (w *walker) judgeUnset(n *node) {
	s, parent := n.schema, n.parent.schema
	if n.field == nil || omitsZero(n.field) ||
		n.parent.closed() && parent.MinProperties != nil && int64(len(parent.Properties)) <= *parent.MinProperties {
		return
	}
	v, visible := w.written(n.typ, n.field)
	spelled := "a zero"
	if text := server.JSON(v); visible && len(text) < 40 {
		spelled = text
	}
	// A decoder of the parent's own may fill the field in.
	visible = visible && w.encoding(value(n.parent.typ)) == standard
	if !visible {
		v = hiddenValue
	}
	lose := func(rule *finding.Rule, consequence string) {
		w.lose(n, rule, server.Absent, v, "unset is written as "+spelled, consequence)
	}
	switch {
	case s.Default != nil && visible && !s.IsDefault(v):
		lose(finding.ZeroReplacesDefault, "so the default "+short(string(s.Default.Raw))+" never applies")
	case s.Default != nil:
	case n.required && v == nil:
		w.judgeRequiredNil(n)
	case n.required:
	case v == nil && n.described && s.Nullable:
		w.add(n, finding.Respelled, server.Absent, "unset is written as null, which means the same to Go")
	case v == nil:
		lose(finding.UnsetWritten, "which server-side apply refuses")
	case visible && !s.Allows(v):
		lose(finding.UnsetWritten, "which the schema refuses")
	default:
		lose(finding.UnsetWritten, "which nobody declared")
	}
}

// judgeStatus is judgeUnset for the root's status, which is no finding while it is written as empty.
func (w *walker) judgeStatus(n *node) {
	v, _ := w.written(n.typ, n.field)
	object, _ := v.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if omitsZero(n.field) || !n.schema.Requires(name) || n.schema.Member(name) == nil || object[name] == nil ||
			n.schema.Member(name).Default != nil {
			continue
		}
		zero := short(server.JSON(object[name]))
		w.add(n, finding.UnsetWritten, server.Absent,
			fmt.Sprintf("unset is written with %s: %s, so a merge patch omits "+
				"that %[2]s and the server refuses the status for lacking it; use omitzero here, and a pointer with "+
				"omitempty and +required for %[1]s", name, zero))
		return
	}
}

// judgeRequiredNil is for a list or map that may be empty. Go code leaves that nil as a matter of course.
func (w *walker) judgeRequiredNil(n *node) {
	zero, _ := empty(n.typ, n.field)
	if model.IsNilable(n.typ) && !model.IsPointer(n.typ) && !n.schema.Nullable && !n.inKubernetes() &&
		n.schema.Allows(zero) {
		message := "nil is written as null, and then the server refuses the object for lacking a required field; " +
			"mark it +optional and use omitzero alone"
		w.add(n, finding.RefusedFromGo, server.Absent, message).ofGoValues = true
	}
}

// omitsEmpty reports whether Go omits n's zero or empty value once it is declared.
func (w *walker) omitsEmpty(n *node) bool {
	f, t := n.field, value(n.typ)
	// omitzero asks a type's own IsZero, even through a pointer. Such a method is taken to accept what is empty.
	asksType := f.OmitZero && model.HasMethod(t, "IsZero")
	switch {
	case model.IsPointer(n.typ):
		return asksType
	case model.IsNilable(t):
		return asksType || f.OmitEmpty
	}
	return f.OmitsZero()
}

func (w *walker) judgeZero(n *node) {
	f, t, s := n.field, value(n.typ), n.schema
	if f == nil || model.IsBytes(t) && s.Type != "array" {
		return
	}
	zero, ok := empty(t, f)
	if model.IsBytes(t) {
		zero = []any{}
	}
	e := w.encoding(t)
	hidden := e != standard && e != known && w.api.Struct(t) != nil || e == ownValue && s.Type == ""
	omitted := w.omitsEmpty(n)
	takesParent := !omitted && !model.IsNilable(n.typ) && !w.api.IsObject(t) && w.vanishes(n.parent) &&
		!w.needsSiblings(n)
	if !ok || hidden || !omitted && !takesParent || s.IsDefault(zero) || !w.allows(n, zero) {
		return
	}
	what := server.JSON(zero) + " is omitted"
	lose := func(rule *finding.Rule, consequence string) { w.lose(n, rule, zero, server.Absent, what, consequence) }
	switch {
	case takesParent:
		rule := finding.ZeroDropped
		if s.Default != nil {
			rule = finding.DefaultReplacesZero
		} else if n.parent.required {
			rule = finding.RequiredZeroDropped
		}
		w.lose(n, rule, zero, hiddenValue, server.JSON(zero)+" alone leaves its struct zero",
			"which omitzero then omits whole")
	case s.Default != nil:
		lose(finding.DefaultReplacesZero, "so the default "+short(string(s.Default.Raw))+" replaces it")
	case n.required:
		lose(finding.RequiredZeroDropped, "so the server refuses the object for lacking a required field")
	default:
		lose(finding.ZeroDropped, "so it reads as unset")
	}
}

func (w *walker) judgeNull(n *node) {
	s := n.schema
	if !n.described || !s.Allows(nil) {
		return
	}
	v, visible := w.written(n.typ, n.field)
	switch {
	case !visible:
	case !omitsZero(n.field) && v != nil:
		w.lose(n, finding.UnsetWritten, nil, v, "null is written as a zero", "which nobody declared")
	case !omitsZero(n.field):
	case s.Default != nil:
		w.lose(n, finding.DefaultReplacesZero, nil, server.Absent, "null is omitted",
			"so the default "+short(string(s.Default.Raw))+" replaces it")
	case n.required:
		w.lose(n, finding.RequiredZeroDropped, nil, server.Absent, "null is omitted",
			"so the server refuses the object for lacking a required field")
	default:
		w.add(n, finding.Respelled, nil, "null comes back as unset, which means the same to Go")
	}
}

func (w *walker) judgeSpelling(n *node) {
	t := value(n.typ)
	if w.api.KeepsAll(t) {
		return
	}
	name := typeName(t, n.home().Pkg())
	switch k := model.KnownType(t); {
	case k == nil && w.encoding(t) != standard:
		w.add(n, finding.Respelled, anySample{},
			name+" has a custom marshaler, which hides what it keeps; test it with roundtrip").Hidden = true
	case k != nil && len(k.Spellings) > 0 && n.schema.Allows(k.Spellings[0]):
		got, _ := k.Recode(k.Spellings[0])
		w.add(n, finding.Respelled, k.Spellings[0], fmt.Sprintf("%s gives %q back as %q; "+
			"use a string if the spelling matters", name, k.Spellings[0], got)).test = func(v server.Value) bool {
			got, err := k.Recode(v)
			return err == nil && !server.Equal(v, got)
		}
	}
}

func (w *walker) notInGo(n *node, holder types.Type) {
	name := typeName(holder, n.home().Pkg())
	d := w.api.Struct(holder).Decl
	if d == nil {
		name = "the struct"
	}
	message := "the CRD has it and " + name +
		" does not, so a typed write deletes it; add the field, or correct its json tag"
	switch {
	case n.each:
		message = "the CRD keeps members of any name and " + name +
			" does not, so a typed write deletes them; use a map, or close the schema"
	case d != nil && w.isForeign(d.TypeName):
		message = "the CRD has it and " + name + " does not, so a typed write deletes it; upgrade " +
			cmp.Or(w.moduleOf(d.Pkg()), d.Pkg().Path())
	}
	l := w.add(n, finding.NotInGo, anySample{}, message)
	if d != nil && !w.isForeign(d.TypeName) {
		l.Pos, l.Subject, l.Accepted = d.Pos(), d.Name(), l.Accepted || d.Allows(finding.NotInGo)
	}
}

func (w *walker) notInCRD(n *node) {
	message := "Go has it and the CRD does not, so the server discards it; generate the CRD again, " +
		"or correct the json tag"
	switch {
	case n.each:
		message = "the CRD allows no entry in this map, so the server discards them all; give it additionalProperties"
	case n.field.SaysInline:
		message = "the CRD inlines " + n.field.Name() +
			" but JSON does not, so the server discards it; embed the struct and give it no JSON name"
	case n.field.Tagged && !strings.HasPrefix(n.field.Tag+",", ",") &&
		!strings.HasPrefix(n.field.Tag+",", n.field.JSON+","):
		message = "encoding/json rejects the name in its tag and writes " + n.field.JSON +
			", which the server discards; use letters, digits and punctuation other than quotes and backslashes"
	case !n.field.Tagged:
		message = n.field.Name() + " has no json tag, so the CRD lacks it and the server discards it; give it one"
	}
	// import --reuse takes Kubernetes' types though the CRD, which is someone else's, may be older.
	w.add(n, finding.NotInCRD, anySample{}, message).Minor = n.inKubernetes() && w.api.Author(n.home()) == load.Import
}
