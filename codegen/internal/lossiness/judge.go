package lossiness

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"

	"github.com/nilsafe/nilsafe/codegen/internal/finding"
	"github.com/nilsafe/nilsafe/codegen/internal/model"
	"github.com/nilsafe/nilsafe/codegen/internal/server"
)

// add records a loss at n. A document with the value there shows it.
func (w *walker) add(n *node, rule *finding.Rule, value any, message string) *Loss {
	l := Loss{Rule: rule, Path: n.path.String(), Message: message, Pos: n.home().Pos(), Subject: n.owner.Name(), Required: n.required, walker: w, at: n, value: value}
	if len(n.holders) > 0 {
		l.Subject = goName(n.holders.Last())
	}
	l.Accepted = slices.ContainsFunc(n.holders, func(f *model.Field) bool { return f.Allows(rule) })
	if !n.foreign {
		l.Field = n.field
	}
	w.losses = append(w.losses, l)
	return &w.losses[len(w.losses)-1]
}

// lose records a loss that another shape of the field would prevent.
func (w *walker) lose(n *node, rule *finding.Rule, value any, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	remedy, advice := w.remedy(n, value)
	if rule != finding.DefaultReplacesZero && rule != finding.ZeroReplacesDefault { // a default makes any zero matter
		if n.foreign || n.field != nil && model.Is(n.typ, model.MetaV1, "ObjectMeta") {
			rule = finding.Foreign
		}
	}
	switch {
	case n.foreign && n.field != nil:
		advice = fmt.Sprintf("%s.%s is another module's, so use a type of your own if that matters", typeName(w.ownerType(n), nil), n.field.Name())
	case n.foreign || rule == finding.Foreign:
		advice = "that is Kubernetes' convention"
	}
	w.add(n, rule, value, message+"; "+advice).Remedy = remedy
}

func (w *walker) ownerType(n *node) types.Type {
	if d := n.field.Owner.Decl; d != nil {
		return d.Type()
	}
	return value(n.parent.typ)
}

// remedy returns the shape that keeps a value at n.
func (w *walker) remedy(n *node, lost any) (Remedy, string) {
	f, t := n.field, n.typ
	name := typeName(t, n.home().Pkg())
	switch {
	case f == nil:
		return ByHand, "use *" + name + " for the items, or drop nullable"
	case lost == nil && omitsZero(f):
		return ByHand, "drop nullable, or use a type that keeps null"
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
	w.judgeSpelling(n)
}

// unset stands for the absence of a value.
type unset struct{}

func (w *walker) judgeUnset(n *node) {
	s, parent := n.schema, n.parent.schema
	if n.field == nil || omitsZero(n.field) || n.parent.closed() && parent.MinProperties != nil && int64(len(parent.Properties)) <= *parent.MinProperties {
		return
	}
	v, visible := w.written(n.typ, n.field)
	spelled := "a zero"
	if text := server.JSON(v); visible && len(text) < 40 {
		spelled = text
	}
	// A decoder of the parent's own may fill the field in.
	visible = visible && w.encoding(value(n.parent.typ)) == standard
	switch {
	case s.Default != nil && visible && !s.IsDefault(v):
		w.lose(n, finding.ZeroReplacesDefault, unset{}, "unset is written as %s, so the default %s never applies", spelled, short(s.Default.Raw))
	case s.Default != nil, n.required:
	case visible && v == nil && n.described && s.Nullable:
		w.add(n, finding.Respelled, unset{}, "unset is written as null, which means the same to Go")
	case visible && v == nil:
		w.lose(n, finding.UnsetWritten, unset{}, "unset is written as null, which server-side apply refuses")
	case visible && !s.Allows(v):
		w.lose(n, finding.UnsetWritten, unset{}, "unset is written as %s, which the schema refuses", spelled)
	default:
		w.lose(n, finding.UnsetWritten, unset{}, "unset is written as %s, which nobody declared", spelled)
	}
}

func (w *walker) judgeZero(n *node) {
	f, t, s := n.field, value(n.typ), n.schema
	if f == nil || model.IsBytes(t) {
		return
	}
	zero, ok := empty(t, f)
	if e := w.encoding(t); !ok || e != standard && e != known && w.api.Struct(t) != nil || !s.Allows(zero) || s.IsDefault(zero) {
		return
	}
	if w.encoding(t) == ownValue && s.Type == "" {
		return
	}
	var omitted bool
	switch asksType := f.OmitZero && model.HasMethod(t, "IsZero"); {
	case model.IsPointer(n.typ):
		omitted = asksType && w.encoding(t) == known
	case model.IsNilable(t):
		omitted = f.OmitEmpty
	default:
		omitted = f.OmitsZero() && (!asksType || w.encoding(t) == known || model.IsBasic(t) || w.api.IsObject(t))
	}
	spelled := server.JSON(zero)
	switch {
	case !omitted && !model.IsNilable(n.typ) && !w.api.IsObject(t) && n.parent.vanishes && len(w.needs(n.parent, n.name)) == 0:
		rule := finding.ZeroDropped
		if s.Default != nil {
			rule = finding.DefaultReplacesZero
		} else if n.parent.required {
			rule = finding.RequiredZeroDropped
		}
		w.lose(n, rule, zero, "%s alone leaves its struct zero, which omitzero then omits whole", spelled)
	case !omitted:
	case s.Default != nil:
		w.lose(n, finding.DefaultReplacesZero, zero, "%s is omitted, so the default %s replaces it", spelled, short(s.Default.Raw))
	case n.required:
		w.lose(n, finding.RequiredZeroDropped, zero, "%s is omitted, so the server refuses the object for lacking a required field", spelled)
	case w.leansOn(n.parent, n.name):
		w.lose(n, finding.ZeroDropped, zero, "%s is omitted, so it reads as unset, and the server refuses the object unless a sibling is set", spelled)
	default:
		w.lose(n, finding.ZeroDropped, zero, "%s is omitted, so it reads as unset", spelled)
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
		w.lose(n, finding.UnsetWritten, nil, "null is written as a zero, which nobody declared")
	case !omitsZero(n.field):
	case s.Default != nil:
		w.lose(n, finding.DefaultReplacesZero, nil, "null is omitted, so the default %s replaces it", short(s.Default.Raw))
	case n.required:
		w.lose(n, finding.RequiredZeroDropped, nil, "null is omitted, so the server refuses the object for lacking a required field")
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
	switch w.encoding(t) {
	case standard:
	case known:
		if k := model.KnownType(t); k.Respelled[0] != "" && n.schema.Allows(k.Respelled[0]) {
			w.add(n, finding.Respelled, k.Respelled[0], fmt.Sprintf("%s gives %q back as %q; use a string if the spelling matters", name, k.Respelled[0], k.Respelled[1]))
		}
	default:
		w.add(n, finding.Respelled, w.sample(n), name+" has a custom marshaler, which hides what it keeps; test it with roundtrip").Hidden = true
	}
}

func (w *walker) notInGo(n *node, holder types.Type) {
	name := typeName(holder, n.home().Pkg())
	d := w.api.Struct(holder).Decl
	if d == nil {
		name = "the struct"
	}
	message := "the CRD has it and " + name + " does not, so a typed write deletes it; add the field, or correct its json tag"
	switch {
	case n.each:
		message = "the CRD keeps members of any name and " + name + " does not, so a typed write deletes them; use a map, or close the schema"
	case d != nil && w.isForeign(d.TypeName):
		message = "the CRD has it and " + name + " does not, so a typed write deletes it; upgrade " + cmp.Or(w.moduleOf(d.Pkg()), d.Pkg().Path())
	}
	l := w.add(n, finding.NotInGo, w.sample(n), message)
	if d != nil && !w.isForeign(d.TypeName) {
		l.Pos, l.Subject = d.Pos(), d.Name()
	}
}

func (w *walker) notInCRD(n *node) {
	message := "Go has it and the CRD does not, so the server discards it; generate the CRD again, or correct the json tag"
	switch {
	case n.each:
		message = "the CRD allows no entry in this map, so the server discards them all; give it additionalProperties"
	case n.field.SaysInline:
		message = "the CRD inlines " + n.field.Name() + " but JSON does not, so the server discards it; embed the struct and give it no JSON name"
	case !n.field.Tagged:
		message = n.field.Name() + " has no json tag, so the CRD lacks it and the server discards it; give it one"
	}
	w.add(n, finding.NotInCRD, w.sample(n), message)
}

// short keeps a default from drowning its message.
func short(raw []byte) string {
	const longest = 60
	if text := []rune(string(raw)); len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return string(raw)
}
