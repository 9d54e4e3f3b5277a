package model

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
	"github.com/nilsafe/nilsafe/codegen/internal/source/crdgen"
	"github.com/nilsafe/nilsafe/codegen/internal/source/marker"
)

// readDefaults settles a field's default and fallback. The default is put back
// as the field's only default marker, so the CRD and the Go code get one value.
func (a *API) readDefaults(f *Field) {
	var first *Value
	take := func(v *Value, err error) *Value {
		if err == nil && v.Data == nil {
			return nil
		}
		if err == nil {
			v.Data, err = a.fit(v.Data, f.Type())
		}
		switch {
		case err != nil:
			a.Diags.Errorf(v.Pos, "the default of %s: %v", f.Name(), err)
		case first != nil && !reflect.DeepEqual(first.Data, v.Data):
			a.Diags.Errorf(v.Pos, "%s has two defaults, %s and %s, so readers would disagree; keep one", f.Name(),
				first, v)
		default:
			first = v
		}
		return first
	}
	for _, text := range f.Markers.Defaults() {
		data, err := a.kubernetesValue(f, text)
		f.Default = take(&Value{data, f.Pos()}, err)
	}
	if f.Default != nil {
		f.Markers.SetDefault(f.Default.Data)
	}
	for text, pos := range marker.All[marker.Fallback](f.Markers.Ours) {
		data, err := a.fallbackValue(f, string(text))
		f.Fallback = take(&Value{data, pos}, err)
	}
}

// String returns the value as JSON.
func (v *Value) String() string { return server.JSON(v.Data) }

// DecodeJSON reads one JSON value in the form of a Value's Data.
func DecodeJSON(text []byte) (data any, err error) {
	if !json.Valid(text) {
		return nil, fmt.Errorf("%s is not JSON; a string needs its quotes", text)
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return data, dec.Decode(&data)
}

// kubernetesValue reads the value of +default: JSON, or ref(CONSTANT).
func (a *API) kubernetesValue(f *Field, text string) (any, error) {
	ref, ok := strings.CutPrefix(text, "ref(")
	if !ok {
		return DecodeJSON([]byte(text))
	}
	pkg := a.ByPath[f.Pkg().Path()]
	if !a.Matched[pkg.PkgPath] && (pkg.Module == nil || !pkg.Module.Main) {
		return nil, nil // as in controller-gen's CRDs, which users have installed
	}
	name := strings.TrimSuffix(ref, ")")
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		if pkg = a.ByPath[name[:dot]]; pkg == nil {
			return nil, fmt.Errorf("%s: the package does not import %s; write the value itself", text, name[:dot])
		}
		a.Check(pkg)
		name = name[dot+1:]
	}
	c, ok := pkg.Types.Scope().Lookup(name).(*types.Const)
	if !ok || c.Val().Kind() == constant.Unknown {
		return nil, fmt.Errorf("%s: package %s has no constant %s whose value is known; write the value itself", text,
			pkg.Name, name)
	}
	if c.Val().Kind() == constant.Float {
		number, _ := constant.Float64Val(c.Val())
		return DecodeJSON([]byte(server.JSON(number)))
	}
	return DecodeJSON([]byte(server.JSON(constant.Val(c.Val()))))
}

// fallbackValue reads the value of +nilsafe:fallback, in the syntax of either
// default marker. For a string, text without quotes is taken as it stands.
func (a *API) fallbackValue(f *Field, text string) (any, error) {
	t := Deref(f.Type())
	if basic, ok := t.Underlying().(*types.Basic); ok && basic.Kind() == types.String && !Marshals(t) &&
		!strings.ContainsAny(text[:1], "\"`") && !strings.HasPrefix(text, "ref(") {
		return text, nil
	}
	if json.Valid([]byte(text)) || strings.HasPrefix(text, "ref(") {
		return a.kubernetesValue(f, text)
	}
	asJSON, err := crdgen.ValueAsJSON(text)
	if err != nil {
		return nil, err
	}
	return DecodeJSON(asJSON)
}

// fit checks that data decodes into t and returns it in its usual spelling.
func (a *API) fit(data any, t types.Type) (any, error) {
	if data == nil || !isValid(t) {
		return data, nil
	}
	t = Deref(t)
	misfit := fmt.Errorf("%s is no %s", server.JSON(data), types.TypeString(t, (*types.Package).Name))
	if !a.IsObject(t) && Marshals(t) {
		if k := KnownType(t); k != nil && k.Recode != nil {
			if _, err := k.Recode(data); err != nil {
				return nil, misfit
			}
		}
		return data, nil
	}
	object, isObject := data.(map[string]any)
	list, isList := data.([]any)
	var err error
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if !Fits(data, u) {
			return nil, misfit
		}
		return data, nil
	case *types.Slice:
		if text, ok := data.(string); ok && IsBytes(t) {
			_, err := base64.StdEncoding.DecodeString(text)
			return data, err
		}
		if isObject && len(object) == 0 { // kubebuilder's {} is also the empty list
			return []any{}, nil
		}
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = a.fit(list[i], u.Elem())
		}
		if isList {
			return list, err
		}
	case *types.Map, *types.Struct:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			elem := Elem(t)
			if elem == nil {
				p := a.Property(t, key)
				if p == nil && Marshals(t) {
					continue // its own encoding may know more than its tags
				} else if p == nil {
					return nil, fmt.Errorf("%w, which has no field %q", misfit, key)
				}
				elem = p.Last().Type()
			}
			if object[key], err = a.fit(object[key], elem); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
		if isObject {
			return object, nil
		}
	default:
		return nil, errors.New("a field of this type cannot have one")
	}
	return nil, misfit
}

// Fits reports whether a JSON value is of a basic type, and within its range.
func Fits(data server.Value, t *types.Basic) (fits bool) {
	switch v := data.(type) {
	case bool:
		fits = t.Info()&types.IsBoolean != 0
	case string:
		fits = t.Info()&types.IsString != 0
	case int64, float64:
		return Fits(json.Number(server.JSON(v)), t)
	case json.Number:
		bits := int(8 * types.SizesFor("gc", "amd64").Sizeof(t))
		var err error
		switch {
		case t.Info()&types.IsFloat != 0:
			_, err = strconv.ParseFloat(string(v), bits)
		case t.Info()&types.IsUnsigned != 0:
			_, err = strconv.ParseUint(string(v), 10, bits)
		default:
			_, err = strconv.ParseInt(string(v), 10, bits)
		}
		fits = err == nil && t.Info()&types.IsNumeric != 0
	}
	return fits
}

// Complete returns data of type t with the defaults inside it filled in, as the
// server does once it has put a default in place.
func (a *API) Complete(data any, t types.Type) any {
	if s := a.defaultsIn(t); s != nil {
		data, _ = DecodeJSON([]byte(server.JSON(server.Must(s).Stored(data))))
	}
	return data
}

// defaultsIn returns a schema that has the defaults below a t and nothing else,
// or nil if there are none. Types that no CRD holds need their defaults too.
func (a *API) defaultsIn(t types.Type) *server.Props {
	t = Deref(t)
	if s, known := a.defaults[t]; known {
		return s
	}
	a.defaults[t] = nil
	s := server.Props{XPreserveUnknownFields: new(true), Nullable: true, Properties: map[string]server.Props{}}
	if elem := Elem(t); elem != nil && a.defaultsIn(elem) != nil {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: a.defaultsIn(elem)}
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Schema: a.defaultsIn(elem)}
		a.defaults[t] = &s
	} else if a.IsObject(t) {
		for _, p := range a.Properties(t) {
			if property := a.defaultsAt(p); property != nil {
				s.Properties[p.Last().JSON], a.defaults[t] = *property, &s
			}
		}
	}
	return a.defaults[t]
}

func (a *API) defaultsAt(p Path) *server.Props {
	f := p.Last()
	// import writes its defaults complete.
	if f.Renamed || slices.ContainsFunc(p[:len(p)-1], func(f *Field) bool { return f.Opaque }) {
		return nil
	}
	var below *server.Props
	if !f.Opaque {
		below = a.defaultsIn(f.Type())
	}
	if f.Default == nil {
		return below
	}
	s := *cmp.Or(below, server.Anything.Props)
	s.Default, s.Nullable = &apiextensionsv1.JSON{Raw: []byte(f.Default.String())}, f.NullFlag != nil
	return &s
}
