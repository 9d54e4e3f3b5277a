package jsonedit

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsonscan"
	"github.com/nilsafe/nilsafe/internal/jsontree"
)

// Rewrite returns raw, which decoded to before, changed to decode to after. Unlike
// [Replay], it sees a field change to a zero that its type omits, and writes that
// zero. After must encode without an error.
func Rewrite(raw []byte, before, after reflect.Value) ([]byte, error) {
	return rewrite(raw, before, after, rootOf(raw, after.Type()))
}

// rewrite takes a nil raw and an invalid before for a value that is new.
func rewrite(raw []byte, before, after reflect.Value, at position) ([]byte, error) {
	if raw != nil && same(before, after) {
		return raw, nil
	}
	before, after = indirect(before), indirect(after)
	if !after.IsValid() {
		return []byte("null"), nil
	}
	t := after.Type()
	if !before.IsValid() || before.Type() != t {
		raw, before = nil, reflect.Value{}
	}
	switch {
	case EncodesItself(t), t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return rewriteEncoded(raw, before, after, at)
	case t.Kind() == reflect.Struct:
		return rewriteStruct(raw, before, after, at)
	case t.Kind() == reflect.Map:
		return rewriteMap(raw, before, after, at)
	case t.Kind() == reflect.Slice:
		return rewriteList(raw, before, after, at)
	}
	return jsontree.Encode(after.Interface())
}

func same(a, b reflect.Value) bool {
	return a.IsValid() && b.IsValid() && a.CanInterface() && reflect.DeepEqual(a.Interface(), b.Interface())
}

// indirect follows pointers and interfaces. It returns the invalid value for nil,
// also for a nil list or map.
func indirect(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() {
		return reflect.Value{}
	}
	return v
}

// rewriteEncoded compares the JSON of a type that has its own encoding.
func rewriteEncoded(raw []byte, before, after reflect.Value, at position) ([]byte, error) {
	now, err := encode(after)
	if raw == nil || err != nil {
		return now, err
	}
	old, err := encode(before)
	if err != nil {
		return nil, err
	}
	return replayer{}.value(raw, old, now, at)
}

// encode goes through a pointer, which has all the methods of v.
func encode(v reflect.Value) ([]byte, error) {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return jsontree.Encode(p.Interface())
}

func rewriteStruct(raw []byte, before, after reflect.Value, at position) ([]byte, error) {
	o := parseObject(raw)
	for _, f := range jsonfield.Of(after.Type()) {
		now, reachable := f.In(after)
		var old reflect.Value
		if before.IsValid() {
			old, _ = f.In(before)
		}
		omits := f.OmitEmpty || f.OmitZero
		switch {
		case same(old, now), !old.IsValid() && !reachable:
			continue
		case !old.IsValid() && now.IsZero() && (omits || !IsScalar(now.Kind())):
			continue // undeclared, in a new object
		case !indirect(now).IsValid(), omits && strings.HasPrefix(f.Owner.PkgPath(), "k8s.io/") && isEmpty(now):
			o.remove(f.Name)
			continue
		}
		value, err := rewrite(o.values[f.Name], old, now, at.member(f.Name))
		if err != nil {
			return nil, err
		}
		if f.Quoted && !EncodesItself(indirect(now).Type()) {
			value = []byte(jsontree.Text(string(value)))
		}
		switch {
		case string(value) == "null" && now.IsZero(): // such as a Time
			o.remove(f.Name)
		case string(value) == "{}" && now.Kind() == reflect.Struct && old.IsValid() && o.values[f.Name] == nil:
			// Only a field that JSON ignores changed.
		default:
			o.set(f.Name, value)
		}
	}
	return o.encode(), nil
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

func rewriteMap(raw []byte, before, after reflect.Value, at position) ([]byte, error) {
	o := parseObject(raw)
	old, now := entries(before), entries(after)
	for name := range old {
		if _, ok := now[name]; !ok {
			o.remove(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if same(old[name], now[name]) {
			continue
		}
		value, err := rewrite(o.values[name], old[name], now[name], at.member(name))
		if err != nil {
			return nil, err
		}
		o.set(name, value)
	}
	return o.encode(), nil
}

func entries(m reflect.Value) map[string]reflect.Value {
	byName := map[string]reflect.Value{}
	if m.IsValid() {
		for key, value := range m.Seq2() {
			byName[KeyName(key)] = value
		}
	}
	return byName
}

// KeyName returns a map key as encoding/json writes it, having done so without error.
func KeyName(key reflect.Value) string {
	if key.Kind() == reflect.String {
		return key.String()
	}
	if m, ok := key.Interface().(encoding.TextMarshaler); ok {
		text, _ := m.MarshalText()
		return string(text)
	}
	if key.CanInt() {
		return strconv.FormatInt(key.Int(), 10)
	}
	return strconv.FormatUint(key.Uint(), 10)
}

func rewriteList(raw []byte, before, after reflect.Value, at position) ([]byte, error) {
	items := jsonscan.Items(raw)
	if !before.IsValid() || len(items) != before.Len() {
		items, before = nil, reflect.Zero(after.Type())
	}
	old, err := encode(before)
	if err != nil {
		return nil, err
	}
	now, err := encode(after)
	if err != nil {
		return nil, err
	}
	origins, err := align(items, jsonscan.Items(old), jsonscan.Items(now), at)
	if err != nil {
		return nil, err
	}
	out := make([][]byte, after.Len())
	for i, origin := range origins {
		if origin < 0 {
			out[i], err = rewrite(nil, reflect.Value{}, after.Index(i), at.item(i))
		} else {
			out[i], err = rewrite(items[origin], before.Index(origin), after.Index(i), at.item(i))
		}
		if err != nil {
			return nil, err
		}
	}
	return encodeList(out), nil
}

// IsScalar reports whether k is that of a string, a number or a bool.
func IsScalar(k reflect.Kind) bool {
	return k == reflect.String || reflect.Bool <= k && k <= reflect.Float64
}
