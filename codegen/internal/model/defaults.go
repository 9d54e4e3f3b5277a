package model

import (
	"bytes"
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
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

// readDefaults settles a field's default and fallback. The default is put back
// as the field's only default marker, so the CRD and the Go code get one value.
func (a *API) readDefaults(f *Field, fallbacks []*markerLine) {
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
			a.Diags.Errorf(v.Pos, "%s has two defaults, %s and %s, so readers would disagree; keep one", f.Name(), first, v)
		default:
			first = v
		}
		return first
	}
	for _, m := range f.markers[kubebuilderDefault] {
		data, err := reencode(m.(crdmarkers.Default).Value)
		f.Default = take(&Value{data, f.Pos()}, err)
	}
	for _, m := range f.markers[kubernetesDefault] {
		data, err := a.kubernetesValue(f, strings.TrimSpace(string(m.(markers.RawArguments))))
		f.Default = take(&Value{data, f.Pos()}, err)
	}
	delete(f.markers, kubebuilderDefault)
	if f.Default != nil {
		f.markers[kubebuilderDefault] = []any{crdmarkers.Default{Value: f.Default.Data}}
	}
	for _, line := range fallbacks {
		data, err := a.fallbackValue(f, line.text)
		f.Fallback = take(&Value{data, line.pos}, err)
	}
}

// String returns the value as JSON.
func (v *Value) String() string { return JSON(v.Data) }

// JSON encodes a Value's Data, or a part of it.
func JSON(data any) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(data) // it was decoded from JSON
	return strings.TrimSpace(buf.String())
}

// DecodeJSON reads one JSON value in the form of a Value's Data.
func DecodeJSON(text []byte) (data any, err error) {
	if !json.Valid(text) {
		return nil, fmt.Errorf("%s is not JSON; a string needs its quotes", text)
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return data, dec.Decode(&data)
}

func reencode(value any) (any, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return DecodeJSON(text)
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
		a.parser.Checker.Check(pkg)
		name = name[dot+1:]
	}
	c, ok := pkg.Types.Scope().Lookup(name).(*types.Const)
	if !ok || c.Val().Kind() == constant.Unknown {
		return nil, fmt.Errorf("%s: package %s has no constant %s whose value is known; write the value itself", text, pkg.Name, name)
	}
	if c.Val().Kind() == constant.Float {
		number, _ := constant.Float64Val(c.Val())
		return reencode(number)
	}
	return reencode(constant.Val(c.Val()))
}

var fallbackDefinition = markers.Must(markers.MakeAnyTypeDefinition("fallback", markers.DescribesField, crdmarkers.Default{}))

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
	return kubebuilderValue(text)
}

func kubebuilderValue(text string) (any, error) {
	parsed, err := fallbackDefinition.Parse("+fallback=" + text)
	if err != nil {
		return nil, err
	}
	return reencode(parsed.(crdmarkers.Default).Value)
}

// fit checks that data decodes into t and returns it in its usual spelling.
func (a *API) fit(data any, t types.Type) (any, error) {
	if data == nil || !isValid(t) {
		return data, nil
	}
	t = Deref(t)
	misfit := fmt.Errorf("%s is no %s", JSON(data), types.TypeString(t, (*types.Package).Name))
	if !a.IsObject(t) && Marshals(t) {
		if target := wellKnown(t); target != nil && json.Unmarshal([]byte(JSON(data)), target) != nil {
			return nil, misfit
		}
		return data, nil
	}
	object, isObject := data.(map[string]any)
	list, isList := data.([]any)
	var err error
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if data = fitBasic(data, u); data == nil {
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

// wellKnown returns a value to decode into, for types whose decoding is known.
func wellKnown(t types.Type) json.Unmarshaler {
	switch {
	case Is(t, IntStr, "IntOrString"):
		return &intstr.IntOrString{}
	case Is(t, Resource, "Quantity"):
		return &resource.Quantity{}
	case Is(t, MetaV1, "Duration"):
		return &metav1.Duration{}
	case Is(t, MetaV1, "Time"), Is(t, MetaV1, "MicroTime"):
		return &time.Time{}
	}
	return nil
}

// fitBasic returns nil if data is not of the type or is out of its range.
func fitBasic(data any, t *types.Basic) any {
	var fits bool
	switch v := data.(type) {
	case bool:
		fits = t.Info()&types.IsBoolean != 0
	case string:
		fits = t.Info()&types.IsString != 0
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
	if !fits {
		return nil
	}
	return data
}

// Complete returns data of type t with the defaults inside it filled in, as the
// server does once it has put a default in place.
func (a *API) Complete(data any, t types.Type) any {
	t = Deref(t)
	switch v := data.(type) {
	case []any:
		list := slices.Clone(v)
		for i := range list {
			if IsSlice(t) {
				list[i] = a.Complete(list[i], Elem(t))
			}
		}
		return list
	case map[string]any:
		object := maps.Clone(v)
		if IsMap(t) {
			for key, value := range v {
				object[key] = a.Complete(value, Elem(t))
			}
		} else if a.IsObject(t) {
			a.completeObject(object, t)
		}
		return object
	}
	return data
}

func (a *API) completeObject(object map[string]any, t types.Type) {
	for _, p := range a.Properties(t) {
		if slices.ContainsFunc(p[:len(p)-1], func(f *Field) bool { return f.Opaque }) {
			continue
		}
		f := p.Last()
		value, declared := object[f.JSON]
		if f.Renamed || declared && value == nil && f.NullFlag != nil {
			continue // import writes its defaults complete
		}
		if value == nil && f.Default != nil {
			object[f.JSON] = f.Default.Data
		}
		if object[f.JSON] != nil && !f.Opaque {
			object[f.JSON] = a.Complete(object[f.JSON], f.Type())
		}
	}
}
