package lossiness

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/model"
)

// encoding says how much a type's declaration tells of its JSON.
type encoding int

const (
	standard   encoding = iota // all
	ownDecoder                 // it is written by its fields, but read by its own method
	ownObject                  // it has tagged fields, but is written by its own method
	ownValue                   // nothing
	known                      // nothing, but it is a model.Known
)

func (e encoding) showsParts() bool { return e < ownValue }

func (w *walker) encoding(t types.Type) encoding {
	e, ok := w.encodings[t]
	if ok {
		return e
	}
	decodes := model.HasMethod(t, "UnmarshalJSON") || model.HasMethod(t, "UnmarshalText")
	switch {
	case model.KnownType(t) != nil:
		e = known
	case types.IsInterface(t):
	case model.Marshals(t) && w.api.IsObject(t):
		e = ownObject
	case model.Marshals(t):
		e = ownValue
	case decodes:
		e = ownDecoder
	}
	w.encodings[t] = e
	return e
}

// value returns t without its pointers and aliases.
func value(t types.Type) types.Type {
	const deepest = 10 // ends "type P *P"
	for i := 0; i < deepest && model.IsPointer(t); i++ {
		t = model.Elem(t)
	}
	return types.Unalias(t)
}

// jsonType returns the JSON type of t, were it to have no encoding of its own.
func jsonType(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case u.Info()&types.IsBoolean != 0:
			return "boolean"
		case u.Info()&types.IsString != 0:
			return "string"
		case u.Info()&types.IsInteger != 0:
			return "integer"
		case u.Info()&types.IsFloat != 0:
			return "number"
		}
	case *types.Slice, *types.Array:
		if model.IsBytes(t) {
			return "string"
		}
		return "array"
	case *types.Struct, *types.Map:
		return "object"
	}
	return ""
}

// empty returns the zero or empty JSON value that a t can hold.
func empty(t types.Type, f *model.Field) (v any, ok bool) {
	if k := model.KnownType(t); k != nil {
		return k.Zero, k.Zero != nil
	}
	switch jsonType(t) {
	case "boolean":
		v = false
	case "integer", "number":
		v = int64(0)
	case "string":
		v = ""
	case "array":
		return []any{}, true
	case "object":
		return map[string]any{}, true
	default:
		return nil, false
	}
	if f != nil && f.Quoted() {
		return server.JSON(v), true
	}
	return v, true
}

func omitsZero(f *model.Field) bool {
	return f != nil && (f.OmitsZero() || f.OmitEmpty && types.IsInterface(f.Type()))
}

// written returns what Go writes for the zero value of t, unless a type's own
// encoding hides that.
func (w *walker) written(t types.Type, f *model.Field) (v any, ok bool) {
	if model.IsPointer(t) || types.IsInterface(t) {
		return nil, true
	}
	switch w.encoding(value(t)) {
	case known:
		return model.KnownType(t).Zero, true
	case ownObject, ownValue:
		return nil, false
	}
	if model.IsNilable(t) {
		return nil, true
	}
	if array, isArray := t.Underlying().(*types.Array); isArray {
		const longest = 64
		item, ok := w.written(array.Elem(), nil)
		return append([]any{}, slices.Repeat([]any{item}, int(max(0, min(array.Len(), longest))))...), ok
	}
	if w.api.Struct(t) == nil {
		return empty(t, f)
	}
	object := map[string]any{}
	for _, path := range w.members(t).paths {
		if f := path.Last(); !omitsZero(f) && !behindPointer(path) {
			if object[f.JSON], ok = w.written(f.Type(), f); !ok {
				return nil, false
			}
		}
	}
	return object, true
}

// behindPointer reports whether a field is promoted through an embedded pointer,
// so that Go writes it only once one of its neighbours is set.
func behindPointer(path model.Path) bool {
	return slices.ContainsFunc(path[:len(path)-1], func(f *model.Field) bool { return model.IsPointer(f.Type()) })
}

// silentField is a Go field that JSON never carries.
type silentField struct {
	field *model.Field
	name  string // the JSON name that it has, or would by convention
	why   string
}

// optedOut reports json:"-". That loses nothing where the schema lacks the field too.
func (s silentField) optedOut() bool { return s.field.Tag == "-" }

func silentFields(api *model.API, t types.Type) (silent []silentField) {
	visible := map[*model.Field]bool{}
	for _, path := range api.Properties(t) {
		visible[path.Last()] = true
	}
	owners := []*model.Struct{api.Struct(t)}
	for _, path := range api.Candidates(t) {
		f := path.Last()
		if !visible[f] {
			silent = append(silent, silentField{
				f, f.JSON, fmt.Sprintf("another field has the JSON name %q, so %s is never read or written; rename one",
					f.JSON, goName(f)),
			})
		} else if !slices.Contains(owners, f.Owner) {
			owners = append(owners, f.Owner)
		}
	}
	if model.Marshals(t) {
		return silent
	}
	for _, owner := range owners {
		for _, f := range owner.Fields {
			switch name, _, _ := strings.Cut(f.Tag, ","); {
			case !f.Hidden || f.Embedded() || jsonType(value(f.Type())) == "":
			case f.Tag == "-" && f.Exported():
				silent = append(silent, silentField{
					f, lowerCamel(f.Name()), goName(f) +
						` is tagged json:"-", so its value is never stored; give it a JSON name, or unexport it`,
				})
			case f.Tag != "-" && name != "":
				silent = append(silent, silentField{
					f, name, goName(f) + " is unexported, so its tag does nothing; export it",
				})
			}
		}
	}
	return silent
}

// lowerCamel turns Token into token, and TLSKey into tlsKey.
func lowerCamel(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// goName returns a field's name as Type.Field.
func goName(f *model.Field) string {
	if f.Owner.Decl == nil {
		return f.Name()
	}
	return f.Owner.Decl.Name() + "." + f.Name()
}

// typeName spells a type for a reader in the given package.
func typeName(t types.Type, from *types.Package) string {
	return types.TypeString(t, func(p *types.Package) string {
		switch group, isCore := strings.CutPrefix(p.Path(), "k8s.io/api/"); {
		case p == from:
			return ""
		case p.Path() == model.MetaV1:
			return "metav1"
		case isCore:
			return strings.ReplaceAll(group, "/", "")
		}
		return p.Name()
	})
}
