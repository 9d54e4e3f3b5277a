package overlay

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/nilsafe/nilsafe/internal/jsonfield"
	"github.com/nilsafe/nilsafe/internal/jsontree"
	"github.com/nilsafe/nilsafe/internal/manifest"
)

// Edit decodes the JSON raw into a T, calls edit, and returns raw with just the
// changes that edit made. Fields that T lacks, zeros that T would omit, the
// order of keys and spellings such as 120s and 1.0 all survive. The result is
// compact, or is raw itself if nothing changed. An error of edit is returned as it is.
//
// A pointer, list or map set to nil is removed. A plain field changed to its zero
// is written, even under omitempty, so that no default takes its place; in the
// types of k8s.io, where zero means unset, it is removed.
//
// A list item keeps its unknown fields when it moves or changes. It is recognised
// by being unchanged, else by its name, else by most of its fields, else by its
// position in a list of the same length.
func Edit[T any](raw []byte, edit func(*T) error) ([]byte, error) {
	if edit == nil {
		return nil, errors.New("the edit function is nil")
	}
	raw, err := manifest.Text(raw)
	if err != nil {
		return nil, err
	}
	var before, after T
	for _, into := range []*T{&before, &after} {
		duplicates, err := kjson.UnmarshalStrict(raw, into, kjson.DisallowDuplicateFields)
		if err = errors.Join(append(duplicates, err)...); err != nil {
			return nil, fmt.Errorf("decode %T: %w", before, err)
		}
	}
	if err := edit(&after); err != nil {
		return nil, err
	}
	if _, err := json.Marshal(&after); err != nil { // finds cycles, on which rewrite would not end
		return nil, fmt.Errorf("encode %T: %w", after, err)
	}
	out, err := rewrite(raw, reflect.ValueOf(&before).Elem(), reflect.ValueOf(&after).Elem())
	if err != nil || bytes.Equal(out, raw) {
		return out, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, out)
	return compact.Bytes(), err
}

// rewrite returns raw, which decoded to before, changed to decode to after. For
// a value that is new, raw is nil and before is invalid.
func rewrite(raw json.RawMessage, before, after reflect.Value) (json.RawMessage, error) {
	if raw != nil && same(before, after) {
		return raw, nil
	}
	before, after = indirect(before), indirect(after)
	if !after.IsValid() {
		return json.RawMessage("null"), nil
	}
	t := after.Type()
	if !before.IsValid() || before.Type() != t {
		raw, before = nil, reflect.Value{}
	}
	switch {
	case encodesItself(t), t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return rewriteEncoded(raw, before, after)
	case t.Kind() == reflect.Struct:
		return rewriteStruct(raw, before, after)
	case t.Kind() == reflect.Map:
		return rewriteMap(raw, before, after)
	case t.Kind() == reflect.Slice:
		return rewriteList(raw, before, after)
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
func rewriteEncoded(raw json.RawMessage, before, after reflect.Value) (json.RawMessage, error) {
	if raw == nil {
		return jsontree.Encode(addressOf(after).Interface())
	}
	old, err := treeOf(before)
	if err != nil {
		return nil, err
	}
	now, err := treeOf(after)
	if err != nil {
		return nil, err
	}
	return rewrite(raw, reflect.ValueOf(&old).Elem(), reflect.ValueOf(&now).Elem())
}

func rewriteStruct(raw json.RawMessage, before, after reflect.Value) (json.RawMessage, error) {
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
		case !old.IsValid() && now.IsZero() && (omits || !isScalar(now.Kind())):
			continue // undeclared, in a new object
		case !indirect(now).IsValid(), omits && strings.HasPrefix(f.Owner.PkgPath(), "k8s.io/") && isEmpty(now):
			o.remove(f.Name)
			continue
		}
		value, err := rewrite(o.values[f.Name], old, now)
		if err != nil {
			return nil, err
		}
		if f.Quoted && !encodesItself(indirect(now).Type()) {
			value = json.RawMessage(manifest.Quote(string(value)))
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

func rewriteMap(raw json.RawMessage, before, after reflect.Value) (json.RawMessage, error) {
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
		value, err := rewrite(o.values[name], old[name], now[name])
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
			byName[keyName(key)] = value
		}
	}
	return byName
}

// keyName returns a map key as encoding/json writes it, having done so without error.
func keyName(key reflect.Value) string {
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

func rewriteList(raw json.RawMessage, before, after reflect.Value) (json.RawMessage, error) {
	var items []json.RawMessage
	if !before.IsValid() || json.Unmarshal(raw, &items) != nil || len(items) != before.Len() {
		items, before = nil, reflect.Zero(after.Type())
	}
	origins, err := align(before, after)
	if err != nil {
		return nil, err
	}
	out := make([][]byte, after.Len())
	for i, origin := range origins {
		if origin < 0 {
			out[i], err = rewrite(nil, reflect.Value{}, after.Index(i))
		} else {
			out[i], err = rewrite(items[origin], before.Index(origin), after.Index(i))
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat([]byte("["), bytes.Join(out, []byte(",")), []byte("]")), nil
}

// An object is a JSON object that keeps the order and the text of its members.
type object struct {
	names  []string // may hold some that were removed
	values map[string]json.RawMessage
}

// parseObject takes valid JSON or nil. Anything but an object gives an empty one.
func parseObject(raw json.RawMessage) *object {
	o := &object{values: map[string]json.RawMessage{}}
	dec := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return o
	}
	for dec.More() {
		token, _ := dec.Token()
		name, _ := token.(string)
		var value json.RawMessage
		if dec.Decode(&value) != nil {
			break
		}
		o.set(name, value)
	}
	return o
}

func (o *object) set(name string, value json.RawMessage) {
	if o.values[name] == nil {
		o.names = append(o.names, name)
	}
	o.values[name] = value
}

func (o *object) remove(name string) { delete(o.values, name) }

func (o *object) encode() json.RawMessage {
	out := []byte("{")
	for _, name := range o.names {
		if value := o.values[name]; value != nil {
			if len(out) > 1 {
				out = append(out, ',')
			}
			out = append(append(append(out, manifest.Quote(name)...), ':'), value...)
		}
	}
	return append(out, '}')
}
